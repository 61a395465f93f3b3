// what: At the limit of its address space a program can still use the gaps between large blocks for small ones.
// build: -fno-builtin
// expect: definite=1/100
// skip: native: it is the built-in heap that promises this
// skip: jemalloc: the same
// skip: lsan: the same
// skip: valgrind: the same
// skip: guard: the same
// skip: qemu: it ignores the limit
#include "../hosts/host.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum { LIMIT = 256 << 20 };

static void *large[1000];
static void **small;

int main(void)
{
	size_t total = 0;

	assert(setrlimit(RLIMIT_AS, &(struct rlimit){ LIMIT, LIMIT }) == 0);
	lose_block();
	for (size_t i = 0; (large[i] = malloc(300000)); i++)
		;
	while (mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
		;
	for (size_t i = 0; i < 1000; i += 2)
		free(large[i]);
	for (void **block; (block = malloc(200)); small = block, total += 200)
		*block = small;
	assert(total > LIMIT / 4);
	for (void **next; small; small = next) {
		next = *small;
		free(small);
	}
	for (size_t i = 1; i < 1000; i += 2)
		free(large[i]);
	puts("ok");
}
