#include "tool/run/archive.h"

#include "tool/base/message.h"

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
static bool copy_trace(const char *directory, const char *trace, GError **error)
{
	g_autofree char *path = g_build_filename(directory, strrchr(trace, '/'), NULL);
	g_autoptr(GMappedFile) file = g_mapped_file_new(trace, false, error);

	return file && write_trace(path, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), error);
}

/* `strings` ends with NULL. */
static void add_record(GString *trace, enum trace_type type, const void *fixed, size_t size, const char *const *strings)
{
	g_autoptr(GString) body = g_string_new_len(fixed, (gssize)size);

	for (; *strings; strings++)
		g_string_append_len(body, *strings, (gssize)strlen(*strings) + 1);
	while (body->len % 8)
		g_string_append_c(body, '\0');
	struct trace_record record = { type, (uint32_t)body->len };

	g_string_append_len(trace, (const char *)&record, sizeof record);
	g_string_append_len(trace, body->str, (gssize)body->len);
}

static bool write_unchecked(const char *directory, const struct absentee *absentee, GError **error)
{
	const struct trace_header header = { TRACE_MAGIC, TRACE_VERSION };
	const struct trace_process process = { .pid = absentee->pid,
					       .parent = absentee->parent,
					       .image = (uint64_t)g_get_monotonic_time() * 1000,
					       .start_time = (uint64_t)g_get_real_time() * 1000,
					       .argument_count = 1 };
	g_autofree char *path =
		g_strdup_printf("%s/%d.%" G_GUINT64_FORMAT ".trace", directory, process.pid, process.image);
	g_autoptr(GString) trace = g_string_new_len((const char *)&header, sizeof header);

	add_record(trace, TRACE_PROCESS, &process, sizeof process,
		   (const char *[]){ absentee->executable, "", "", absentee->executable, NULL });
	add_record(trace, TRACE_UNCHECKED, "", 0, (const char *[]){ absentee->reason, NULL });
	uint64_t checksum = trace_checksum(0, trace->str, trace->len);

	add_record(trace, TRACE_END, &checksum, sizeof checksum, (const char *[]){ NULL });
	return write_trace(path, trace->str, trace->len, error);
}

bool archive_keep(const char *directory, const struct census *census, GError **error)
{
	/* The command may have removed it, as `make clean check` does with a build directory. */
	bool kept = archive_prepare(directory, error);

	for (unsigned i = 0; kept && i < census->traces->len; i++)
		kept = copy_trace(directory, census->traces->pdata[i], error);
	for (unsigned i = 0; kept && i < census->absentees->len; i++) {
		const struct absentee *absentee = census->absentees->pdata[i];

		kept = absentee->state != PROCESS_UNCHECKED || write_unchecked(directory, absentee, error);
	}
	return kept;
}
