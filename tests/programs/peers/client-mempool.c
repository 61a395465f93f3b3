// what: Of two blocks announced with VALGRIND_MEMPOOL_ALLOC, the one neither freed nor held is a leak.
// env: LEAKTRACE_CLIENT_REQUESTS=1
// skip: qemu: client requests are answered only on x86-64
// expect: definite=1/32
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <valgrind/valgrind.h>

static void *volatile kept; // Valgrind skips its search when no malloc block is live

__attribute__((noinline)) static void use(char *pool)
{
	VALGRIND_CREATE_MEMPOOL(pool, 0, 1);
	VALGRIND_MEMPOOL_ALLOC(pool, pool + 64, 16);
	VALGRIND_MEMPOOL_ALLOC(pool, pool + 128, 32);
	VALGRIND_MEMPOOL_FREE(pool, pool + 64);
}

int main(void)
{
	kept = malloc(1);
	use(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	puts("ok");
}
