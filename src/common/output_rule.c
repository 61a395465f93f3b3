#include "common/output_rule.h"

#include "common/live_format.h"
#include "common/prefix.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

enum { START_SIZE = 1024 };

/* An output, and the file that is at its path now. */
struct candidate {
	struct output output;
	struct output_path path;
	bool is_occupied; /* by a file that is not empty, and would be replaced */
	char start[START_SIZE];
};

/*
 * How each of leaktrace's formats starts, and another text found near its start. Profiles hold no verdict, so they are
 * not listed.
 */
static const struct signature {
	unsigned format;
	char start[24], further[24];
} signatures[] = {
	{ FORMAT_TEXT, "leaktrace: " },
	{ FORMAT_TEXT, "fixed: ", " of the baseline " },
	{ FORMAT_TEXT, "suppressions used\n" },
	{ FORMAT_TEXT, "unused suppressions\n" },
	{ FORMAT_JSON, "{\n \"schema\": ", "\n \"verdict\": " },
	{ FORMAT_HTML, "<!DOCTYPE html>", "<title>leaktrace" },
	{ FORMAT_SARIF, "{\"$schema\":", "\"name\":\"leaktrace\"" },
	{ FORMAT_SARIF, "{\n \"$schema\": ", "\"name\": \"leaktrace\"" }, /* earlier versions indented it */
	{ FORMAT_JUNIT, "<?xml", "s name=\"leaktrace\"" },
	{ FORMAT_VALGRIND_XML, "<?xml", "<line>leaktrace " },
	{ FORMAT_TRACE, TRACE_MAGIC },
	{ FORMAT_VALGRIND_LOG, "==", "== " },
	{ FORMAT_EVENT_LOG, "time_ns,event," },
};

/* Files that no output may replace, except that an update replaces the baseline. */
static const struct protected_file {
	char start[24], role[16];
} protected_files[] = {
	{ "\177ELF", "a program" },
	{ "#!", "a script" },
	{ "# leaktrace baseline", "a baseline" },
	{ LIVE_MAGIC, "a live profile" },
};

bool output_rule_list(const struct run_files *files, size_t index, struct output *output)
{
	const char *list = files->options->output, *events = files->options->events;
	size_t length = 0;

	for (const char *item; (item = options_next_item(&list, &length)); index--) {
		if (!index) {
			*output = (struct output){ item, length, options_output_format(item, length) };
			return true;
		}
	}
	if (index < files->output_count)
		*output = files->outputs[index];
	else if (events)
		*output = (struct output){ events, strlen(events), FORMAT_EVENT_LOG };
	return index < files->output_count + (events != NULL);
}

void output_rule_expand(const struct run_files *files, struct output output, struct text *path)
{
	size_t literal = output.is_literal ? output.length : 0;

	/*
	 * %p and %e are not expanded in the directory. The log is the exception: children get its absolute path, and
	 * cannot tell which part was the directory.
	 */
	if (!literal && output.format != FORMAT_EVENT_LOG && files->directory &&
	    strlen(files->directory) <= output.length && starts_with(output.name, files->directory))
		literal = strlen(files->directory);
	text_add_bytes(path, output.name, literal);
	text_add_pattern(path, output.name + literal, output.length - literal, files->pid, files->executable);
}

static void resolve(const struct run_files *files, struct output output, struct output_path *resolved)
{
	char buffer[PATH_MAX + 1]; /* so that a name that was cut is too long */
	struct text path = TEXT_OVER(buffer);

	output_rule_expand(files, output, &path);
	output_path_resolve(resolved, buffer, files->call);
}

static void examine(const struct run_files *files, struct output output, struct candidate *candidate)
{
	const struct output_path *path = &candidate->path;

	candidate->output = output;
	resolve(files, output, &candidate->path);
	*candidate->start = '\0';
	/* Another process may have emptied the log since, to start it afresh. */
	candidate->is_occupied = path->kind == OUTPUT_PATH_FILE && !path->error && S_ISREG(path->status.st_mode) &&
				 path->status.st_size &&
				 output_path_read(path, candidate->start, sizeof candidate->start, files->call) != 0;
}

static bool holds_older_output(const struct candidate *candidate)
{
	for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
		if (signatures[i].format == candidate->output.format &&
		    starts_with(candidate->start, signatures[i].start) &&
		    strstr(candidate->start, signatures[i].further))
			return true;
	return false;
}

static bool is_at(const struct run_files *files, const struct candidate *candidate, const char *path, size_t length)
{
	struct output_path other;

	resolve(files, (struct output){ path, length, .is_literal = true }, &other);
	return output_path_is_same(&candidate->path, &other, files->call);
}

static bool is_given_to_program(const struct run_files *files, const struct candidate *candidate)
{
	static const char standard_input[] = "/dev/fd/0";

	for (char *const *word = files->arguments; word && *word; word++) {
		const char *equals = strchr(*word, '=');

		if (is_at(files, candidate, *word, strlen(*word)) ||
		    (equals && is_at(files, candidate, equals + 1, strlen(equals + 1))))
			return true;
	}
	return files->arguments && is_at(files, candidate, standard_input, strlen(standard_input));
}

static const char *role_as_input(const struct run_files *files, const struct candidate *candidate)
{
	const char *list = files->options->suppressions, *baseline = files->options->baseline;
	bool may_be_read = candidate->is_occupied && !holds_older_output(candidate) &&
			   candidate->output.format != FORMAT_BASELINE && candidate->output.format != FORMAT_PPROF &&
			   candidate->output.format != FORMAT_FOLDED;
	size_t length = 0;

	if (baseline && candidate->output.format != FORMAT_BASELINE &&
	    is_at(files, candidate, baseline, strlen(baseline)))
		return "the baseline";
	for (const char *item; (item = options_next_item(&list, &length));)
		if (is_at(files, candidate, item, length))
			return "a suppression file";
	for (size_t i = 0; i < files->input_count; i++)
		if (is_at(files, candidate, files->inputs[i].path, strlen(files->inputs[i].path)))
			return files->inputs[i].role;
	return may_be_read && is_given_to_program(files, candidate) ? "an input of the program" : NULL;
}

static const char *role_as_output(const struct run_files *files, const struct candidate *candidate)
{
	struct output output;
	struct output_path other;

	for (size_t i = 0; output_rule_list(files, i, &output); i++) {
		if (output.format == candidate->output.format)
			continue;
		resolve(files, output, &other);
		if ((other.kind == OUTPUT_PATH_FILE || candidate->path.kind == OUTPUT_PATH_FILE) &&
		    output_path_is_same(&candidate->path, &other, files->call))
			return "another output of this run";
	}
	return NULL;
}

static const char *role_by_content(const struct candidate *candidate)
{
	if (!candidate->is_occupied || candidate->output.format == FORMAT_BASELINE)
		return NULL;
	for (size_t i = 0; i < sizeof protected_files / sizeof *protected_files; i++)
		if (starts_with(candidate->start, protected_files[i].start))
			return protected_files[i].role;
	return candidate->output.format == FORMAT_EVENT_LOG && !holds_older_output(candidate) ? "not an event log"
											      : NULL;
}

/* Describes the file if it must not be replaced; otherwise returns NULL. */
static const char *find_obstacle(const struct run_files *files, const struct candidate *candidate)
{
	const char *role = role_as_input(files, candidate);

	role = role ? role : role_as_output(files, candidate);
	return role ? role : role_by_content(candidate);
}

/* Opening /dev/stdin anew would give the right to write to the program's input. */
static bool is_read_only(const struct run_files *files, const struct output_path *path)
{
	long flags = path->descriptor < 0 ? O_WRONLY : files->call(SYS_fcntl, path->descriptor, F_GETFL, 0, 0, 0, 0);

	return flags < 0 || (flags & O_ACCMODE) == O_RDONLY;
}

static const char *name_of(unsigned format)
{
	if (format == FORMAT_EVENT_LOG)
		return "the event log";
	if (format == FORMAT_BASELINE)
		return "the baseline";
	return format == FORMAT_TRACE ? "the trace" : "the report";
}

bool output_rule_allows(const struct run_files *files, struct output output, struct text *refusal)
{
	struct candidate candidate;

	examine(files, output, &candidate);

	const char *role = find_obstacle(files, &candidate), *path = candidate.path.target;

	if (!role && !is_read_only(files, &candidate.path))
		return true;
	text_format(refusal, role ? "%s would replace " : "cannot write %s to ", name_of(output.format));
	text_add_printable(refusal, path, strlen(path));
	text_format(refusal, ", which is %s; name another file", role ? role : "not open for writing");
	return false;
}

void output_rule_remove_older(const struct run_files *files, struct output output)
{
	struct candidate candidate;

	examine(files, output, &candidate);
	if (!candidate.is_occupied || output.format == FORMAT_EVENT_LOG || !holds_older_output(&candidate) ||
	    find_obstacle(files, &candidate))
		return;
	/* The file may be writable in a directory that is not. */
	if (files->call(SYS_unlinkat, AT_FDCWD, (long)candidate.path.target, 0, 0, 0, 0) != 0)
		files->call(SYS_truncate, (long)candidate.path.target, 0, 0, 0, 0, 0);
}
