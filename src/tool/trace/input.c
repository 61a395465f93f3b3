#include "tool/trace/input.h"

#include "common/live_format.h"
#include "tool/base/message.h"
#include "tool/base/progress.h"
#include "tool/base/rights.h"
#include "tool/trace/copy.h"
#include "tool/trace/live.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool at_end(FILE *file)
{
	return ungetc(getc(file), file) == EOF;
}

bool trace_input_stream(const struct trace_input *input, FILE *file, const char *name, GError **error)
{
	WITH_LIMITED_RIGHTS;

	do {
		struct trace *trace = trace_read(file, name, error);
		struct command_line line;

		if (!trace)
			return false;
		trace_copy_mask_arguments(trace, input->options, &line);

		g_autoptr(GByteArray) bytes = input->copy ? trace_copy_with_command_line(trace, &line) : NULL;
		bool copied = trace_copy_append(input->copy, bytes, error);

		input->visit(input->data, trace);
		trace_free(trace);
		if (!copied)
			return false;
	} while (!at_end(file));
	return true;
}

bool trace_input_bytes(const struct trace_input *input, const GByteArray *trace, const char *name, GError **error)
{
	FILE *memory = fmemopen(trace->data, trace->len, "rb");

	if (!memory)
		return message_fail(error, "cannot read %s: %s", name, g_strerror(errno));
	bool loaded = trace_input_stream(input, memory, name, error);

	fclose(memory);
	return loaded;
}

bool trace_input_live_profile(const struct trace_input *input, int descriptor, const char *name, GError **error)
{
	WITH_LIMITED_RIGHTS;
	g_autoptr(GByteArray) trace = trace_live_read(descriptor, name, error);

	return trace && trace_input_bytes(input, trace, name, error);
}

static bool load_file(const struct trace_input *input, const char *path, GError **error)
{
	FILE *file = fopen(path, "rbe");

	if (!file)
		return message_fail(error, "cannot read %s: %s", path, g_strerror(errno));
	enum live_content live = trace_live_probe(fileno(file));
	bool is_profile = live == LIVE_PROFILE || live == LIVE_INCOMPLETE;
	struct stat status;
	bool loaded = true;

	/* Live profiles lie where anyone can write, and their owners can put anything in their place. */
	if ((is_profile || (live == LIVE_NOT_ONE && g_str_has_suffix(path, LIVE_ENDING))) &&
	    fstat(fileno(file), &status) == 0 && !rights_limit_to(status.st_uid, error))
		loaded = false;
	else if (live == LIVE_NOT_ONE)
		loaded = trace_input_stream(input, file, path, error);
	else if (is_profile)
		loaded = trace_input_live_profile(input, fileno(file), path, error);
	fclose(file);
	return loaded;
}

static int is_trace(const struct dirent *entry)
{
	return entry->d_name[0] != '.' &&
	       (options_output_format(entry->d_name, strlen(entry->d_name)) == FORMAT_TRACE ||
		g_str_has_suffix(entry->d_name, LIVE_ENDING));
}

GPtrArray *trace_input_list_directory(const char *path)
{
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_trace, versionsort);
	GPtrArray *files = count < 0 ? NULL : g_ptr_array_new_with_free_func(g_free);

	for (int i = 0; i < count; i++) {
		g_ptr_array_add(files, g_build_filename(path, entries[i]->d_name, NULL));
		free(entries[i]);
	}
	free((void *)entries);
	return files;
}

static bool load_directory(const struct trace_input *input, const char *path, GError **error)
{
	g_autoptr(GPtrArray) files = trace_input_list_directory(path);
	bool loaded = true;

	if (!files)
		return message_fail(error, "cannot read %s: %s", path, g_strerror(errno));
	if (!files->len)
		return message_fail(error, "%s holds no .trace file; --dir DIRECTORY saves them", path);
	struct progress progress = progress_start("reading traces", files->len);

	for (unsigned i = 0; loaded && i < files->len; i++, progress_advance(&progress))
		loaded = load_file(input, files->pdata[i], error);
	progress_end(&progress);
	return loaded;
}

bool trace_input_path(const struct trace_input *input, const char *path, GError **error)
{
	WITH_OWN_RIGHTS;

	if (strcmp(path, "-") == 0)
		return trace_input_stream(input, stdin, "standard input", error);
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return load_directory(input, path, error);
	return load_file(input, path, error);
}
