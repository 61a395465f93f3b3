// what: Where glibc fills blocks, as under Meson, those from its cache hold no old pointers either, and the pattern stays.
// env: MALLOC_PERTURB_=165
// expect: definite=1/300
// skip: redzone: glibc fills none of its blocks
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
	volatile unsigned char *filled = malloc(5000);

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): glibc has written it */
	assert(filled[4000] == (165 ^ 0xff) || getenv("LEAKTRACE_ALLOCATOR"));
	free((void *)filled);
	recycle(64, 4, 64);
	puts("ok");
}
