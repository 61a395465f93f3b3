#include "tool/commands/outputs.h"

#include "tool/base/message.h"
#include "tool/base/pattern.h"
#include "tool/render/formats.h"
#include "tool/render/page.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct output {
	char *pattern;
	output_writer *writer;
};

void outputs_copy_traces(FILE *out, const void *data)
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

static void clear_output(void *output)
{
	g_free(((struct output *)output)->pattern);
}

static void add_output(GArray *outputs, const char *pattern, size_t length, output_writer *writer)
{
	struct output output = { g_strndup(pattern, length), writer };

	g_array_append_val(outputs, output);
}

static GArray *list_outputs(const struct invocation *invocation)
{
	const struct valgrind_request *valgrind = &invocation->valgrind;
	GArray *outputs = g_array_new(false, false, sizeof(struct output));
	const char *list = invocation->options.output;
	size_t length = 0;

	g_array_set_clear_func(outputs, clear_output);
	for (const char *item; (item = options_next_item(&list, &length));) {
		enum output_format format = options_output_format(item, length);

		add_output(outputs, item, length,
			   format == FORMAT_TRACE ? outputs_copy_traces : formats_writer(format));
	}
	if (valgrind->log_file)
		add_output(outputs, valgrind->log_file, strlen(valgrind->log_file), log_writer(invocation));
	if (valgrind->xml_file)
		add_output(outputs, valgrind->xml_file, strlen(valgrind->xml_file), render_valgrind_xml);
	return outputs;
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

static char *expand(const struct invocation *invocation, const char *pattern, const struct process *process)
{
	return pattern_expand(pattern, invocation->directory, process ? process->pid : 0,
			      process ? process->executable : "program");
}

static bool is_same_file(const char *path, const char *other)
{
	struct stat first, second;

	if (stat(path, &first) != 0 || stat(other, &second) != 0)
		return strcmp(path, other) == 0;
	return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool is_input(const struct options *options, const char *path)
{
	g_auto(GStrv) suppressions = g_strsplit(options->suppressions ? options->suppressions : "", ",", -1);

	for (char **file = suppressions; *file; file++)
		if (is_same_file(path, *file))
			return true;
	return options->baseline && is_same_file(path, options->baseline);
}

static bool check_output(const struct invocation *invocation, const struct output *output, GError **error)
{
	g_autofree char *path = expand(invocation, output->pattern, NULL);
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *pattern_directory = g_path_get_dirname(output->pattern);

	if (is_input(&invocation->options, path))
		return message_fail(error, "the report would replace %s, which lists known leaks; name another file",
				    path);
	/* A directory named after the process cannot be tried before there is one. */
	return strcmp(directory, pattern_directory) != 0 || output_file_check(path, error);
}

bool outputs_check(const struct invocation *invocation, GError **error)
{
	g_autoptr(GArray) outputs = list_outputs(invocation);
	int descriptor = invocation->valgrind.log_descriptor;

	for (unsigned i = 0; i < outputs->len; i++)
		if (!check_output(invocation, &g_array_index(outputs, struct output, i), error))
			return false;
	return descriptor == STDERR_FILENO || fcntl(descriptor, F_GETFD) >= 0 ||
	       message_fail(error, "--log-fd: descriptor %d is not open", descriptor);
}

bool outputs_write_files(const struct invocation *invocation, const struct report *report, FILE *traces, GError **error)
{
	g_autoptr(GArray) outputs = list_outputs(invocation);
	bool written = true;

	for (unsigned i = 0; i < outputs->len; i++) {
		const struct output *output = &g_array_index(outputs, struct output, i);
		g_autofree char *path = expand(invocation, output->pattern, report->evidence.command);
		const void *data = output->writer == outputs_copy_traces ? (const void *)traces : report;

		written &= output_file_write(path, output->writer, data, written ? error : NULL);
	}
	return written;
}

/* A reader that has gone away is no reason to change the verdict. */
static void write_at_once(int descriptor, output_writer *writer, const struct report *report)
{
	char *text = NULL;
	size_t size = 0;
	FILE *memory = open_memstream(&text, &size);

	if (!memory)
		return;
	writer(memory, report);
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

static void tell_github(const struct report *report)
{
	const char *summary = g_getenv("GITHUB_STEP_SUMMARY");
	int descriptor = summary && *summary ? open(summary, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : -1;

	write_at_once(STDERR_FILENO, render_github_annotations, report);
	if (descriptor >= 0) {
		write_at_once(descriptor, render_github_summary, report);
		close(descriptor);
	} else if (summary && *summary) {
		message_print("note: cannot add to the step summary %s: %s", summary, g_strerror(errno));
	}
}

void outputs_print(const struct invocation *invocation, const struct report *report, bool one_of_many)
{
	const struct valgrind_request *valgrind = &invocation->valgrind;
	bool silent = invocation->options.quiet && report->verdict == VERDICT_PASS;

	if (!silent && !(one_of_many && report->verdict == VERDICT_PASS) && invocation->options.github &&
	    g_strcmp0(g_getenv("GITHUB_ACTIONS"), "true") == 0)
		tell_github(report);
	if (valgrind->log_file && report->verdict == VERDICT_UNCHECKED)
		message_print("UNCHECKED: %s", report->reason);
	else if (valgrind->given && !valgrind->log_file)
		write_at_once(valgrind->log_descriptor, log_writer(invocation), report);
	else if (!valgrind->given && !silent)
		write_at_once(STDERR_FILENO, page_wants_colour(STDERR_FILENO) ? render_coloured_text : render_text,
			      report);
}
