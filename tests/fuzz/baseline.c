/* A baseline. */
#include "fuzz.h"

bool fuzz_one(const uint8_t *data, size_t size)
{
	return fuzz_report_with_file("BASELINE", data, size);
}
