#include "common/trace_format.h"

const char *const leak_kind_names[LEAK_KINDS] = { "definite", "indirect", "possible", "reachable" };
const char *const resource_kind_names[RESOURCE_KINDS] = { "descriptor", "stream", "mapping", "thread", "child" };

void trace_scope_add(struct trace_scope *sum, const struct trace_scope *more)
{
	sum->start = sum->count ? sum->start : more->start;
	sum->count += more->count;
	sum->open += more->open;
	sum->time += more->time;
	sum->allocated.blocks += more->allocated.blocks;
	sum->allocated.bytes += more->allocated.bytes;
	sum->freed.blocks += more->freed.blocks;
	sum->freed.bytes += more->freed.bytes;
	sum->peak_bytes = more->peak_bytes > sum->peak_bytes ? more->peak_bytes : sum->peak_bytes;
}

void trace_metric_add(struct trace_metric *sum, const struct trace_metric *more)
{
	sum->least = !sum->count || more->least < sum->least ? more->least : sum->least;
	sum->most = !sum->count || more->most > sum->most ? more->most : sum->most;
	sum->count += more->count;
	sum->sum += more->sum;
}

/* Each step is a bijection of the state, so a change to any one word always changes the result. */
uint64_t trace_checksum(uint64_t checksum, const void *data, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		__builtin_memcpy(&word, (const char *)data + at, sizeof word);
		checksum = (checksum ^ word) * 0x9e3779b97f4a7c15 + 1;
		checksum ^= checksum >> 29;
	}
	return checksum;
}
