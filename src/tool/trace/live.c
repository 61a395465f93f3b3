#include "tool/trace/live.h"

#include "common/live_format.h"
#include "tool/base/amount.h"
#include "tool/base/message.h"
#include "tool/trace/writer.h"

#include <string.h>
#include <unistd.h>

#define FULL_NOTICE "the live profile ran out of room, so it lacks the calling contexts that came up later"

struct converter {
	const struct live_header *header;
	GByteArray *trace;
	struct trace_amount allocated;
};

/* Read, not mapped: the file's owner could shorten it meanwhile. */
static bool read_at(int descriptor, void *bytes, size_t size, size_t offset)
{
	return pread(descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

enum live_content trace_live_probe(int descriptor)
{
	struct live_header header;

	if (!read_at(descriptor, &header, offsetof(struct live_header, totals), 0) ||
	    memcmp(header.magic, LIVE_MAGIC, sizeof header.magic) != 0)
		return LIVE_NOT_ONE;
	if (header.flags & LIVE_FINISHED)
		return LIVE_LEFT_OVER;
	return header.used ? LIVE_PROFILE : LIVE_INCOMPLETE;
}

uint32_t trace_live_filters_read(int descriptor)
{
	uint32_t count = 0;

	return read_at(descriptor, &count, sizeof count, offsetof(struct live_header, filters_read)) ? count : 0;
}

static size_t moment_count(const struct heap_totals *totals)
{
	return MIN(totals->moment_count, TIMELINE_MOMENTS);
}

static bool convert_record(struct converter *converter, struct trace_record record, uint8_t *contents)
{
	const struct heap_totals *totals = &converter->header->totals;

	if (record.type == TRACE_PROCESS && record.size >= sizeof(struct trace_process))
		((struct trace_process *)(void *)contents)->duration = totals->time;
	if (record.type != LIVE_COUNTERS) {
		trace_writer_add(converter->trace, record.type, contents, record.size);
		return true;
	}
	if (record.size < sizeof(uint64_t) + sizeof(struct site_counters))
		return false;
	struct trace_counters counters =
		site_counters_export((const void *)(contents + record.size - sizeof(struct site_counters)),
				     *(const uint32_t *)(const void *)contents, totals->peak_bytes);

	amount_add(&converter->allocated, counters.allocated);
	trace_writer_add(converter->trace, TRACE_COUNTERS, &counters, sizeof counters);
	return true;
}

static bool convert_records(struct converter *converter, uint8_t *at, size_t size)
{
	for (struct trace_record record; size; at += sizeof record + record.size, size -= sizeof record + record.size) {
		memcpy(&record, at, sizeof record);
		if (record.size % 8 || record.size > size - sizeof record ||
		    !convert_record(converter, record, at + sizeof record))
			return false;
	}
	return true;
}

static struct trace_amount amount_of(int64_t blocks, int64_t bytes)
{
	return (struct trace_amount){ (uint64_t)MAX(blocks, 0), (uint64_t)MAX(bytes, 0) };
}

/* The totals' live figures are exact; the sites' may be estimates, or incomplete. */
static void finish_trace(struct converter *converter)
{
	const struct heap_totals *totals = &converter->header->totals;
	struct trace_amount live = amount_of(totals->live_blocks, totals->live_bytes);
	struct trace_summary summary = { .freed = amount_less(converter->allocated, live),
					 .peak = amount_of(totals->peak_blocks, totals->peak_bytes) };
	GByteArray *trace = converter->trace;

	summary.allocated = summary.freed;
	amount_add(&summary.allocated, live);
	trace_writer_add(trace, TRACE_SUMMARY, &summary, sizeof summary);
	trace_writer_add(trace, TRACE_TIMELINE, totals->moments, moment_count(totals) * sizeof *totals->moments);
	if (converter->header->flags & LIVE_FULL)
		trace_writer_add(trace, TRACE_NOTICE, FULL_NOTICE, sizeof FULL_NOTICE);
	trace_writer_finish(trace);
}

static bool read_header(int descriptor, struct live_header *header, const char *name, GError **error)
{
	if (!read_at(descriptor, header, sizeof *header, 0))
		return message_fail(error, "%s is truncated: the live profile breaks off before its end", name);
	if (header->version != LIVE_VERSION)
		return message_fail(error, "%s is from another version of leaktrace", name);
	if (header->used <= sizeof *header || header->used > LIVE_CAPACITY || header->used % 8)
		return message_fail(error, "%s is damaged: its header is invalid", name);
	return true;
}

GByteArray *trace_live_read(int descriptor, const char *name, GError **error)
{
	struct live_header header;

	if (!read_header(descriptor, &header, name, error))
		return NULL;
	size_t size = header.used - sizeof header;
	g_autofree uint8_t *records = g_malloc(size);
	g_autoptr(GByteArray) trace = trace_writer_start();
	struct converter converter = { &header, trace };

	if (!read_at(descriptor, records, size, sizeof header) || !convert_records(&converter, records, size)) {
		message_fail(error, "%s is damaged or truncated: a record of the live profile is malformed", name);
		return NULL;
	}
	finish_trace(&converter);
	return g_steal_pointer(&trace);
}
