// what: An old pointer in a recycled block's slack does not come back when the block grows.
// expect: definite=1/300
#include "../hosts/host.h"

static void *volatile kept;

__attribute__((noipa)) static void recycle(size_t size, size_t slot, size_t next_size)
{
	void *volatile *old = malloc(size);

	old[slot] = malloc(300);
	free((void *)old);
	kept = malloc(next_size);
}

int main(void)
{
	recycle(216, 26, 201);
	kept = realloc(kept, 2000);
	puts("ok");
}
