#include "tool/run/archive.h"

#include "tool/base/message.h"
#include "tool/run/results.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool archive_prepare(const char *directory, GError **error)
{
	if (g_mkdir_with_parents(directory, 0777) != 0 || access(directory, W_OK | X_OK) != 0)
		return message_fail(error, "cannot keep traces in %s: %s", directory, g_strerror(errno));
	return true;
}

static bool write_trace(const char *path, const void *content, size_t size, GError **error)
{
	return g_file_set_contents_full(path, content, (gssize)size,
					G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666,
					error);
}

/* A copy belongs to the caller and has their umask, whichever user the process had become. */
static bool copy_trace(const char *directory, const struct run_trace *trace, GError **error)
{
	g_autofree char *path = g_build_filename(directory, strrchr(trace->path, '/'), NULL);

	if (trace->content)
		return write_trace(path, trace->content->data, trace->content->len, error);
	g_autoptr(GMappedFile) file = g_mapped_file_new(trace->path, false, error);

	return file && write_trace(path, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), error);
}

bool archive_keep_files(const char *directory, const GPtrArray *traces, GError **error)
{
	/* The command may have removed it, as `make clean check` does with a build directory. */
	bool kept = archive_prepare(directory, error);

	for (unsigned i = 0; kept && i < traces->len; i++)
		kept = copy_trace(directory, traces->pdata[i], error);
	return kept;
}

bool archive_keep_placeholder(const char *directory, int pid, const GByteArray *trace, GError **error)
{
	g_autofree char *path =
		g_strdup_printf("%s/%d.%" G_GINT64_FORMAT ".trace", directory, pid, g_get_monotonic_time() * 1000);

	return write_trace(path, trace->data, trace->len, error);
}
