// what: A large block is freed with a guard page still in it, which glibc unmaps, and later blocks are usable.
// build: -fno-builtin
// expect: definite=1/100
// skip: jemalloc: it uses such pages again as they are
// skip: valgrind: it uses such pages again as they are
// skip: lsan: the same
#include "../hosts/host.h"

#include <string.h>
#include <sys/mman.h>

enum { SIZE = 1 << 20 };

int main(void)
{
	char *stack = valloc(SIZE);

	assert(stack && mprotect(stack + SIZE / 2, getpagesize(), PROT_NONE) == 0);
	free(stack);
	for (int i = 0; i < 20; i++)
		free(memset(malloc(SIZE / 4 * 3), 1, SIZE / 4 * 3));
	lose_block();
	puts("ok");
}
