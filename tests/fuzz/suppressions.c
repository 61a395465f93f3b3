/* A file of suppressions, in LeakSanitizer's and Valgrind's syntax. */
#include "fuzz.h"

bool fuzz_one(const uint8_t *data, size_t size)
{
	return fuzz_report_with_file("SUPPRESSIONS", data, size);
}
