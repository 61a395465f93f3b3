#include "runtime/output/trace_stream.h"

#include "runtime/base/assertions.h"

#include <string.h>

#define ARRAY_TYPES                                                                          \
	(1U << TRACE_FRAMES | 1U << TRACE_NODES | 1U << TRACE_COUNTERS | 1U << TRACE_ROOTS | \
	 1U << TRACE_RETENTION_NODES | 1U << TRACE_LINKS | 1U << TRACE_TIMELINE)

static struct {
	struct trace_sink sink;
	int error;
	uint64_t checksum;
	size_t used;
	struct trace_record *last; /* the latest record, while it is still in the buffer */
	_Alignas(8) char buffer[TRACE_STREAM_PIECE];
} stream BULKY;

static void flush(void)
{
	stream.checksum = trace_checksum(stream.checksum, stream.buffer, stream.used);
	if (!stream.error)
		stream.error = stream.sink.write(stream.sink.descriptor, stream.buffer, stream.used);
	stream.used = 0;
	stream.last = NULL;
}

static void append(const void *data, size_t size)
{
	for (size_t part; size; data = (const char *)data + part, size -= part) {
		part = smaller(size, sizeof stream.buffer - stream.used);
		memcpy(stream.buffer + stream.used, data, part);
		stream.used += part;
		if (stream.used == sizeof stream.buffer)
			flush();
	}
}

void trace_stream_begin(struct trace_sink sink)
{
	struct trace_header header = { .version = TRACE_VERSION };

	memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
	stream.sink = sink;
	stream.error = 0;
	stream.checksum = stream.used = 0;
	stream.last = NULL;
	append(&header, sizeof header);
}

void trace_stream_add(enum trace_type type, const struct piece *pieces)
{
	static const char padding[8];
	size_t size = records_size(pieces);
	struct trace_record record = { type, (uint32_t)align_up(size, sizeof padding) };

	if (stream.last && stream.last->type == type && type < 32 && ARRAY_TYPES >> type & 1) {
		ASSERT(size == record.size); /* padding would fall between the items */
		stream.last->size += record.size;
	} else {
		stream.last = (struct trace_record *)(stream.buffer + stream.used);
		append(&record, sizeof record);
	}
	for (; pieces->data; pieces++)
		append(pieces->data, pieces->size);
	append(padding, record.size - size);
}

int trace_stream_end(void)
{
	uint64_t checksum = trace_checksum(stream.checksum, stream.buffer, stream.used);

	RECORD(trace_stream_add, TRACE_END, PIECE(checksum));
	if (stream.used)
		flush();
	return stream.error;
}
