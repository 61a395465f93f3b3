#include "tool/model/load.h"

#include "common/command_line.h"
#include "common/live_format.h"
#include "tool/base/message.h"
#include "tool/base/progress.h"
#include "tool/base/rights.h"
#include "tool/model/live_trace.h"
#include "tool/model/trace.h"
#include "tool/model/trace_writer.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool at_end(FILE *file)
{
	return ungetc(getc(file), file) == EOF;
}

bool load_copy(FILE *copy, const GByteArray *trace, GError **error)
{
	return !copy || (fwrite(trace->data, trace->len, 1, copy) == 1 && fflush(copy) == 0) ||
	       message_fail(error, "cannot keep a copy of the traces for OUTPUT in %s: %s", g_get_tmp_dir(),
			    g_strerror(errno));
}

/* The same trace with another command line. The process is its first record, and the checksum its last. */
static GByteArray *with_command_line(const struct trace *trace, const struct command_line *line)
{
	const char *strings[] = { trace->executable, trace->directory, trace->allocator };
	const uint8_t *first = trace->bytes->data + sizeof(struct trace_header);
	const uint8_t *rest =
		first + sizeof(struct trace_record) + ((const struct trace_record *)(const void *)first)->size;
	const uint8_t *last = trace->bytes->data + trace->bytes->len - sizeof(struct trace_record) - sizeof(uint64_t);
	GByteArray *bytes = g_byte_array_append(g_byte_array_new(), trace->bytes->data, sizeof(struct trace_header));
	g_autoptr(GByteArray) record = g_byte_array_new();
	struct trace_process process = trace->process;

	process.argument_count = line->count;
	g_byte_array_append(record, (const uint8_t *)&process, sizeof process);
	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
		g_byte_array_append(record, (const uint8_t *)strings[i], (unsigned)strlen(strings[i]) + 1);
	g_byte_array_append(record, (const uint8_t *)line->strings, (unsigned)line->size);
	trace_writer_add(bytes, TRACE_PROCESS, record->data, record->len);
	g_byte_array_append(bytes, rest, (unsigned)(last - rest));
	trace_writer_finish(bytes);
	return bytes;
}

/* Applies ARGUMENTS, which the process may have run without. The trace's arguments then point into `line`. */
static void filter_arguments(struct trace *trace, const struct options *options, struct command_line *line)
{
	GPtrArray *arguments = trace->arguments;
	size_t size = 0;

	for (unsigned i = 0; i < arguments->len; i++)
		size += strlen(arguments->pdata[i]) + 1;
	/* Older runtimes filled the limit and left no mark, so the last argument may end in half a secret. */
	if (size == COMMAND_LINE_LIMIT && arguments->len > 1 && options->arguments == ARGUMENTS_MASKED)
		arguments->pdata[arguments->len - 1] = COMMAND_LINE_CUT;
	g_ptr_array_add(arguments, NULL);
	command_line_copy(line, (char **)arguments->pdata, environ, options->arguments);
	g_ptr_array_set_size(arguments, 0);
	for (char *at = line->strings; arguments->len < line->count; at += strlen(at) + 1)
		g_ptr_array_add(arguments, at);
}

GByteArray *load_bytes(const struct options *options, FILE *file, const char *name, GError **error)
{
	WITH_LIMITED_RIGHTS;
	struct trace *trace = trace_read(file, name, error);
	struct command_line line;

	if (!trace)
		return NULL;
	filter_arguments(trace, options, &line);

	GByteArray *bytes = with_command_line(trace, &line);

	trace_free(trace);
	return bytes;
}

bool load_stream(struct model *model, FILE *file, const char *name, FILE *copy, GError **error)
{
	WITH_LIMITED_RIGHTS;

	do {
		struct trace *trace = trace_read(file, name, error);
		struct command_line line;

		if (!trace)
			return false;
		filter_arguments(trace, model->options, &line);

		g_autoptr(GByteArray) bytes = copy ? with_command_line(trace, &line) : NULL;
		bool copied = load_copy(copy, bytes, error);

		model_add_trace(model, trace);
		trace_free(trace);
		if (!copied)
			return false;
	} while (!at_end(file));
	return true;
}

bool load_live_profile(struct model *model, int descriptor, const char *name, FILE *copy, GError **error)
{
	WITH_LIMITED_RIGHTS;
	g_autoptr(GByteArray) trace = live_trace_read(descriptor, name, error);
	FILE *memory = trace ? fmemopen(trace->data, trace->len, "rb") : NULL;

	if (!memory)
		return trace && message_fail(error, "cannot read %s: %s", name, g_strerror(errno));
	bool loaded = load_stream(model, memory, name, copy, error);

	fclose(memory);
	return loaded;
}

static bool load_file(struct model *model, const char *path, FILE *copy, GError **error)
{
	FILE *file = fopen(path, "rbe");

	if (!file)
		return message_fail(error, "cannot read %s: %s", path, g_strerror(errno));
	enum live_content live = live_trace_probe(fileno(file));
	struct stat status;
	bool loaded = true;

	/* Live profiles lie where anyone can write, and their owners can put anything in their place. */
	if ((live == LIVE_PROFILE || (live == LIVE_NOT_ONE && g_str_has_suffix(path, LIVE_ENDING))) &&
	    fstat(fileno(file), &status) == 0 && !rights_limit_to(status.st_uid, error))
		loaded = false;
	else if (live == LIVE_NOT_ONE)
		loaded = load_stream(model, file, path, copy, error);
	else if (live == LIVE_PROFILE)
		loaded = load_live_profile(model, fileno(file), path, copy, error);
	fclose(file);
	return loaded;
}

static int is_trace(const struct dirent *entry)
{
	return entry->d_name[0] != '.' &&
	       (options_output_format(entry->d_name, strlen(entry->d_name)) == FORMAT_TRACE ||
		g_str_has_suffix(entry->d_name, LIVE_ENDING));
}

GPtrArray *load_list_directory(const char *path)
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

static bool load_directory(struct model *model, const char *path, FILE *copy, GError **error)
{
	g_autoptr(GPtrArray) files = load_list_directory(path);
	bool loaded = true;

	if (!files)
		return message_fail(error, "cannot read %s: %s", path, g_strerror(errno));
	if (!files->len)
		return message_fail(error, "%s holds no .trace file; --dir DIRECTORY saves them", path);
	struct progress progress = progress_start("reading traces", files->len);

	for (unsigned i = 0; loaded && i < files->len; i++, progress_advance(&progress))
		loaded = load_file(model, files->pdata[i], copy, error);
	progress_end(&progress);
	return loaded;
}

bool load_path(struct model *model, const char *path, FILE *copy, GError **error)
{
	WITH_OWN_RIGHTS;

	if (strcmp(path, "-") == 0)
		return load_stream(model, stdin, "standard input", copy, error);
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return load_directory(model, path, copy, error);
	return load_file(model, path, copy, error);
}
