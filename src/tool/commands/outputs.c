#include "tool/commands/outputs.h"

#include "tool/base/message.h"
#include "tool/base/rights.h"
#include "tool/commands/output_plan.h"
#include "tool/render/formats.h"
#include "tool/render/shared/page.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_written_files;

static void copy_traces(FILE *out, const void *data)
{
	FILE *traces = (FILE *)data;
	char piece[1 << 16];

	for (fseek(traces, 0, SEEK_SET); !feof(traces) && !ferror(traces);)
		fwrite(piece, 1, fread(piece, 1, sizeof piece, traces), out);
}

static output_writer *log_writer(const struct invocation *invocation)
{
	return invocation->options.quiet ? render_valgrind_quiet_log : render_valgrind_log;
}

bool outputs_want_traces(const struct options *options)
{
	const char *list = options->output;
	size_t length = 0;

	for (const char *item; (item = options_next_item(&list, &length));)
		if (options_output_format(item, length) == FORMAT_TRACE)
			return true;
	return false;
}

bool outputs_check(const struct invocation *invocation, GError **error)
{
	int descriptor = invocation->valgrind.log_descriptor, xml = invocation->valgrind.xml_descriptor;

	return output_plan_check(invocation, error) &&
	       (descriptor == STDERR_FILENO || fcntl(descriptor, F_GETFD) >= 0 ||
		message_fail(error, "--log-fd: descriptor %d is not open", descriptor)) &&
	       (!xml || fcntl(xml, F_GETFD) >= 0 || message_fail(error, "--xml-fd: descriptor %d is not open", xml));
}

static bool write_file(const char *path, unsigned format, const struct invocation *invocation,
		       const struct report *report, FILE *traces, GError **error)
{
	if (format == FORMAT_TRACE)
		return output_file_write(path, copy_traces, traces, error);
	return output_file_write(path, format == FORMAT_VALGRIND_LOG ? log_writer(invocation) : formats_writer(format),
				 report, error);
}

bool outputs_write_files(const struct invocation *invocation, const struct report *report, FILE *traces, GError **error)
{
	const struct process *process = report->input.command;
	struct output_plan *plan = output_plan_new(invocation);
	struct output output;
	bool written = true;

	output_plan_set_process(plan, process ? process->pid : 0, process ? process->executable : "program");
	for (size_t i = 0; output_rule_list(&plan->files, i, &output); i++) {
		if (output.format == FORMAT_EVENT_LOG || output.format == FORMAT_BASELINE)
			continue;
		g_autofree char *path = output_plan_path(plan, output, written ? error : NULL);

		if (path && write_file(path, output.format, invocation, report, traces, written ? error : NULL))
			continue;
		output_plan_remove_older(plan, output);
		written = false;
	}
	output_plan_free(plan);
	has_written_files = true;
	return written;
}

void outputs_remove_older(const struct invocation *invocation)
{
	if (!has_written_files)
		output_plan_remove_all_older(invocation);
}

/* A reader that has gone away is no reason to change the verdict. */
static void write_at_once(int descriptor, output_writer *writer, const void *data)
{
	char *text = NULL;
	size_t size = 0;
	FILE *memory = open_memstream(&text, &size);

	if (!memory)
		return;
	writer(memory, data);
	fclose(memory);
	for (size_t done = 0; done < size;) {
		ssize_t count = write(descriptor, text + done, size - done);

		if (count < 0 && errno == EAGAIN)
			g_poll(&(GPollFD){ .fd = descriptor, .events = G_IO_OUT }, 1, -1);
		else if (count < 0 && errno != EINTR)
			break;
		done += (size_t)MAX(count, 0);
	}
	free(text);
}

static int open_to_append(const char *path)
{
	WITH_OWN_RIGHTS;

	return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
}

/* Tests that run side by side share the file. Closing it releases the lock. */
static void add_to_summary(int descriptor, const struct report *report)
{
	struct stat status = { 0 };

	flock(descriptor, LOCK_EX);
	fstat(descriptor, &status);
	write_at_once(descriptor, render_github_summary, &(struct github_summary){ report, (uint64_t)status.st_size });
}

static void tell_github(const struct report *report)
{
	const char *summary = g_getenv("GITHUB_STEP_SUMMARY");
	int descriptor = summary && *summary ? open_to_append(summary) : -1;

	write_at_once(STDERR_FILENO, render_github_annotations, report);
	if (descriptor >= 0) {
		add_to_summary(descriptor, report);
		close(descriptor);
	} else if (summary && *summary) {
		message_print("note: cannot add to the step summary %s: %s", summary, g_strerror(errno));
	}
}

void outputs_print(const struct invocation *invocation, const struct report *report, bool one_of_many)
{
	const struct valgrind_request *valgrind = &invocation->valgrind;
	bool silent = invocation->options.quiet && report->verdict == VERDICT_PASS && !report->crashes->len;

	if (!silent && !(one_of_many && report->verdict == VERDICT_PASS && !report->crashes->len) &&
	    invocation->options.github && g_strcmp0(g_getenv("GITHUB_ACTIONS"), "true") == 0)
		tell_github(report);
	if (valgrind->xml_descriptor)
		write_at_once(valgrind->xml_descriptor, render_valgrind_xml, report);
	/* The log would spoil the XML. */
	if (valgrind->xml_descriptor == valgrind->log_descriptor && !valgrind->log_file)
		return;
	if (valgrind->log_file && report->verdict == VERDICT_UNCHECKED)
		message_print("UNCHECKED: %s", report->reason);
	else if (valgrind->given && !valgrind->log_file)
		write_at_once(valgrind->log_descriptor, log_writer(invocation), report);
	else if (!valgrind->given && !silent)
		write_at_once(STDERR_FILENO, page_wants_colour(STDERR_FILENO) ? render_coloured_text : render_text,
			      report);
}
