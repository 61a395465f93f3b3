#include "tool/trace/copy.h"

#include "tool/base/message.h"
#include "tool/trace/writer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool trace_copy_append(FILE *copy, const GByteArray *trace, GError **error)
{
	return !copy || (fwrite(trace->data, trace->len, 1, copy) == 1 && fflush(copy) == 0) ||
	       message_fail(error, "cannot keep a copy of the traces for OUTPUT in %s: %s", g_get_tmp_dir(),
			    g_strerror(errno));
}

/* Only the first record (the process) and the last (the checksum) are rewritten; the rest is copied as it is. */
GByteArray *trace_copy_with_command_line(const struct trace *trace, const struct command_line *line)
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

void trace_copy_mask_arguments(struct trace *trace, const struct options *options, struct command_line *line)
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
