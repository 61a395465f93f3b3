#include "runtime/report/trace_stream.h"

#include "runtime/os/memory.h"

#include <errno.h>
#include <string.h>

enum { ARRAY_LIMIT = 48 << 10, FLUSH_AT = 16 << 10, NO_RECORD = -1 };

/* A record stays in the buffer until it is complete. One that outgrows this buffer moves to a mapped one. */
static _Alignas(8) char usual_buffer[FLUSH_AT + ARRAY_LIMIT] BULKY;

static struct {
	struct trace_sink sink;
	int error;
	uint64_t checksum;
	char *buffer;
	size_t used, capacity;
	ptrdiff_t open; /* where the record that is being filled starts */
} stream;

static struct trace_record *open_record(void)
{
	return stream.open == NO_RECORD ? NULL : (struct trace_record *)(stream.buffer + stream.open);
}

static void close_record(void)
{
	while (stream.used % 8)
		stream.buffer[stream.used++] = '\0';
	if (open_record())
		open_record()->size = (uint32_t)(stream.used - (size_t)stream.open - sizeof(struct trace_record));
	stream.open = NO_RECORD;
}

static void flush(void)
{
	stream.checksum = trace_checksum(stream.checksum, stream.buffer, stream.used);
	if (!stream.error)
		stream.error = stream.sink.write(stream.sink.descriptor, stream.buffer, stream.used);
	stream.used = 0;
}

static void use_buffer(char *buffer, size_t capacity)
{
	if (stream.buffer != usual_buffer)
		memory_unmap(stream.buffer, stream.capacity);
	stream.buffer = buffer;
	stream.capacity = capacity;
}

static bool make_room(size_t size)
{
	size_t capacity = align_up(2 * (stream.used + size), 8);

	if (stream.used + size <= stream.capacity)
		return true;
	char *buffer = capacity <= UINT32_MAX ? memory_map(capacity) : NULL;

	if (buffer)
		use_buffer(memcpy(buffer, stream.buffer, stream.used), capacity);
	else
		stream.error = -ENOMEM;
	return buffer;
}

void trace_stream_begin(struct trace_sink sink)
{
	struct trace_header header = { .version = TRACE_VERSION };

	memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
	stream.sink = sink;
	stream.error = 0;
	stream.checksum = stream.used = 0;
	stream.open = NO_RECORD;
	use_buffer(usual_buffer, sizeof usual_buffer);
	trace_stream_append(&header, sizeof header);
}

void trace_stream_record(enum trace_type type)
{
	close_record();
	if (stream.used >= FLUSH_AT)
		flush();
	stream.open = (ptrdiff_t)stream.used;
	trace_stream_append(&(struct trace_record){ type }, sizeof(struct trace_record));
}

void trace_stream_append(const void *data, size_t size)
{
	if (make_room(size)) {
		memcpy(stream.buffer + stream.used, data, size);
		stream.used += size;
	}
}

void trace_stream_string(const char *string)
{
	trace_stream_append(string, strlen(string) + 1);
}

void trace_stream_item(enum trace_type type, const void *item, size_t size)
{
	if (!open_record() || open_record()->type != type || stream.used + size > ARRAY_LIMIT)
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
	use_buffer(usual_buffer, sizeof usual_buffer);
	return stream.error;
}
