// what: Without guard pages, a write just before a block is found, and blamed on that block.
// env: LEAKTRACE_GUARD=redzone
// build: -fno-builtin
// skip: lsan: it finds no heap errors
// expect: error=underflow
#include "../hosts/host.h"

static void *volatile neighbour;

int main(void)
{
	neighbour = malloc(32);
	volatile char *volatile name = malloc(32);

	name[-1] = 0;
	free((void *)name);
}
