/* The calls that ask about an address, or about the heap. */
#include "runtime/engine/describe.h"
#include "runtime/engine/statistics.h"

int leaktrace_describe(const void *address)
{
	return describe_print(address);
}

struct leaktrace_place leaktrace_find(const void *address)
{
	return describe_find(address);
}

struct leaktrace_statistics leaktrace_get_statistics(void)
{
	return statistics_read();
}

void leaktrace_print_statistics(void)
{
	statistics_print();
}
