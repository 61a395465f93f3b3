// what: Under a limit on its address space a program gets nearly all of it, in any size, again and again, and then ENOMEM.
// build: -fno-builtin
// expect: definite=1/100
// skip: native: it is the built-in heap that promises this
// skip: jemalloc: the same
// skip: lsan: the same
// skip: valgrind: the same
// skip: guard: the same
// skip: qemu: it ignores the limit
#include "../hosts/host.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { LIMIT = 256 << 20 };

static size_t exhaust(size_t size)
{
	void **last = NULL;
	size_t total = 0;

	errno = 0;
	for (void **block; (block = malloc(size)); last = block, total += size)
		*block = last;
	assert(errno == ENOMEM);
	for (void **next; last; last = next) {
		next = *last;
		free(last);
	}
	return total;
}

int main(void)
{
	static const size_t sizes[] = { 1000, 20 << 20, 20000, 300000, 200 };

	assert(setrlimit(RLIMIT_AS, &(struct rlimit){ LIMIT, LIMIT }) == 0);
	for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
		assert(exhaust(sizes[i]) > LIMIT / 4 * 3);
	/* There is no room for a copy. */
	char *block = malloc(LIMIT / 2);

	assert(block && (block[LIMIT / 2 - 1] = 1) && (block = realloc(block, LIMIT / 4 * 3)) &&
	       block[LIMIT / 2 - 1] == 1);
	free(block);
	assert(mmap(NULL, LIMIT / 2, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	lose_block();
	puts("ok");
}
