/* A trace. Its checksum is repaired, which would otherwise keep nearly every input from the checks behind it. */
#include "fuzz.h"

enum { END_RECORD = sizeof(struct trace_record) + sizeof(uint64_t) };

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed)
{
	return fuzz_mutate_records(data, size, limit, seed);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
	if (size < END_RECORD || size % sizeof(uint64_t))
		return fuzz_report_on_trace(data, size);

	g_autofree uint8_t *repaired = g_memdup2(data, size);
	uint64_t checksum = trace_checksum(0, data, size - END_RECORD);

	memcpy(repaired + size - sizeof checksum, &checksum, sizeof checksum);
	return fuzz_report_on_trace(repaired, size);
}
