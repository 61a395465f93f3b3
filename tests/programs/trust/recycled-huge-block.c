// what: An old pointer far inside a recycled block of 8 MiB keeps nothing alive.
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
	/* From now on glibc serves this size from its heap. */
	churn(9 << 20);
	recycle(8 << 20, 900000, 8 << 20);
	puts("ok");
}
