#include "runtime/report/trace_stream.h"

#include "runtime/os/system.h"

#include <string.h>

enum { RECORD_LIMIT = 48 << 10, FLUSH_AT = 16 << 10 };

static struct {
	int descriptor, error;
	uint64_t checksum;
	size_t used;
	struct trace_record *open;
	_Alignas(8) char buffer[FLUSH_AT + RECORD_LIMIT + 2 * sizeof(struct trace_record)];
} stream BULKY;

static void close_record(void)
{
	while (stream.used % 8)
		stream.buffer[stream.used++] = '\0';
	if (stream.open)
		stream.open->size = (uint32_t)(stream.buffer + stream.used - (char *)(stream.open + 1));
	stream.open = NULL;
}

static void flush(void)
{
	stream.checksum = trace_checksum(stream.checksum, stream.buffer, stream.used);
	if (!stream.error)
		stream.error = system_write(stream.descriptor, stream.buffer, stream.used);
	stream.used = 0;
}

void trace_stream_begin(int descriptor)
{
	struct trace_header header = { .version = TRACE_VERSION };

	memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
	stream.descriptor = descriptor;
	stream.error = 0;
	stream.checksum = stream.used = 0;
	stream.open = NULL;
	trace_stream_append(&header, sizeof header);
}

void trace_stream_record(enum trace_type type)
{
	close_record();
	if (stream.used >= FLUSH_AT)
		flush();
	stream.open = (struct trace_record *)(stream.buffer + stream.used);
	stream.open->type = type;
	stream.used += sizeof *stream.open;
}

void trace_stream_append(const void *data, size_t size)
{
	size = smaller(size, sizeof stream.buffer - 8 - stream.used);
	memcpy(stream.buffer + stream.used, data, size);
	stream.used += size;
}

void trace_stream_string(const char *string)
{
	trace_stream_append(string, strlen(string));
	stream.buffer[stream.used] = '\0';
	stream.used += stream.used < sizeof stream.buffer - 1;
}

void trace_stream_item(enum trace_type type, const void *item, size_t size)
{
	if (!stream.open || stream.open->type != type || stream.used + size > RECORD_LIMIT)
		trace_stream_record(type);
	trace_stream_append(item, size);
}

int trace_stream_end(void)
{
	close_record();
	if (stream.used >= FLUSH_AT)
		flush();
	uint64_t checksum = trace_checksum(stream.checksum, stream.buffer, stream.used);

	trace_stream_item(TRACE_END, &checksum, sizeof checksum);
	close_record();
	flush();
	return stream.error;
}
