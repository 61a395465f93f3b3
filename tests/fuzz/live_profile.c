/*
 * The file of a LIVE process. The input lacks all but the first moments of the header's timeline: they are plain
 * numbers, and would take most of the mutations.
 */
#include "fuzz.h"

enum { SHORT_HEADER = offsetof(struct live_header, totals.moments) + 2 * sizeof(struct trace_moment) };

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed)
{
	return fuzz_mutate_records(data, size, limit, seed);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
	static const uint8_t zeros[sizeof(struct live_header) - SHORT_HEADER];
	g_autoptr(GByteArray) file = g_byte_array_append(g_byte_array_new(), data, MIN(size, SHORT_HEADER));
	g_autoptr(GError) error = NULL;

	if (size >= SHORT_HEADER) {
		g_byte_array_append(file, zeros, sizeof zeros);
		g_byte_array_append(file, data + SHORT_HEADER, size - SHORT_HEADER);
	}
	int descriptor = fuzz_descriptor(file->data, file->len);

	if (trace_live_probe(descriptor) == LIVE_NOT_ONE)
		return false;
	g_autoptr(GByteArray) trace = trace_live_read(descriptor, "fuzz", &error);

	g_assert_true(!trace != !error);
	return trace && fuzz_report_on_trace(trace->data, trace->len);
}

static bool is_in_live_files(uint32_t type)
{
	return type == TRACE_PROCESS || type == TRACE_MODULE || type == TRACE_FRAMES || type == TRACE_SCRIPT ||
	       type == TRACE_THREAD || type == TRACE_NODES;
}

/* The stacks of a sample trace, and counters for the first of them. */
GByteArray *fuzz_make_seed(void)
{
	g_autoptr(GByteArray) sample = fuzz_sample("version-1.trace");
	g_autoptr(GByteArray) records = g_byte_array_new();
	struct {
		struct trace_record record;
		uint64_t site;
		struct site_counters counters;
	} counted = { { LIVE_COUNTERS, sizeof counted - sizeof counted.record },
		      1,
		      { .allocated = { BLOCK_UNIT, 100 } } };
	struct trace_record record;

	for (size_t at = sizeof(struct trace_header); at < sample->len; at += sizeof record + record.size) {
		memcpy(&record, sample->data + at, sizeof record);
		if (is_in_live_files(record.type))
			g_byte_array_append(records, sample->data + at, sizeof record + record.size);
	}
	g_byte_array_append(records, (const uint8_t *)&counted, sizeof counted);

	static struct live_header header = { .version = LIVE_VERSION,
					     .totals = { .live_blocks = 1, .live_bytes = 100, .moment_count = 2 } };

	memcpy(header.magic, LIVE_MAGIC, sizeof header.magic);
	header.used = sizeof header + records->len;
	return g_byte_array_prepend(g_steal_pointer(&records), (const uint8_t *)&header, SHORT_HEADER);
}
