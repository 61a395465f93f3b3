#include "tool/model/load.h"

#include "common/live_format.h"
#include "tool/base/message.h"
#include "tool/base/progress.h"
#include "tool/model/live_trace.h"
#include "tool/model/trace.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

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

bool load_stream(struct model *model, FILE *file, const char *name, FILE *copy, GError **error)
{
	do {
		struct trace *trace = trace_read(file, name, error);

		if (!trace)
			return false;
		bool copied = load_copy(copy, trace->bytes, error);

		model_add_trace(model, trace);
		trace_free(trace);
		if (!copied)
			return false;
	} while (!at_end(file));
	return true;
}

bool load_live_profile(struct model *model, int descriptor, const char *name, FILE *copy, GError **error)
{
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
	bool loaded = true;

	if (live == LIVE_NOT_ONE)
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

static bool load_directory(struct model *model, const char *path, FILE *copy, GError **error)
{
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_trace, versionsort);
	bool loaded = count > 0;

	if (count < 0)
		return message_fail(error, "cannot read %s: %s", path, g_strerror(errno));
	if (!count)
		message_fail(error, "%s holds no .trace file; --dir DIRECTORY saves them", path);
	struct progress progress = progress_start("reading traces", (unsigned)count);

	for (int i = 0; i < count; i++) {
		g_autofree char *file = g_build_filename(path, entries[i]->d_name, NULL);

		loaded = loaded && load_file(model, file, copy, error);
		free(entries[i]);
		progress_advance(&progress);
	}
	progress_end(&progress);
	free((void *)entries);
	return loaded;
}

bool load_path(struct model *model, const char *path, FILE *copy, GError **error)
{
	if (strcmp(path, "-") == 0)
		return load_stream(model, stdin, "standard input", copy, error);
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return load_directory(model, path, copy, error);
	return load_file(model, path, copy, error);
}
