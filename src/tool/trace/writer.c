#include "tool/trace/writer.h"

#include <string.h>

GByteArray *trace_writer_start(void)
{
	struct trace_header header = { .version = TRACE_VERSION };

	memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
	return g_byte_array_append(g_byte_array_new(), (const uint8_t *)&header, sizeof header);
}

void trace_writer_add(GByteArray *trace, uint32_t type, const void *contents, size_t size)
{
	static const uint8_t padding[8];
	struct trace_record record = { type, (uint32_t)((size + 7) / 8 * 8) };

	g_byte_array_append(trace, (const uint8_t *)&record, sizeof record);
	g_byte_array_append(trace, contents, (unsigned)size);
	g_byte_array_append(trace, padding, (unsigned)(record.size - size));
}

void trace_writer_finish(GByteArray *trace)
{
	uint64_t checksum = trace_checksum(0, trace->data, trace->len);

	trace_writer_add(trace, TRACE_END, &checksum, sizeof checksum);
}

void trace_writer_reopen(GByteArray *trace)
{
	g_byte_array_set_size(trace, trace->len - sizeof(struct trace_record) - sizeof(uint64_t));
}

GByteArray *trace_writer_unchecked(struct trace_process process, const char *executable, const char *reason)
{
	const char *strings[] = { executable, "" /* the directory */, "" /* the allocator */ };
	g_autoptr(GByteArray) record = g_byte_array_new();
	GByteArray *trace = trace_writer_start();

	g_byte_array_append(record, (const uint8_t *)&process, sizeof process);
	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
		g_byte_array_append(record, (const uint8_t *)strings[i], (unsigned)strlen(strings[i]) + 1);
	trace_writer_add(trace, TRACE_PROCESS, record->data, record->len);
	trace_writer_add(trace, TRACE_UNCHECKED, reason, strlen(reason) + 1);
	trace_writer_finish(trace);
	return trace;
}
