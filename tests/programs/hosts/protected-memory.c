// what: Blocks and mappings that are unreadable at exit, or lie past the end of their file, do not crash the check.
// expect: definite=1/100
// stack: lose_block
#include "host.h"

#include <string.h>
#include <sys/mman.h>

static void *volatile sealed;

int main(void)
{
	size_t page = getpagesize();
	int file = memfd_create("shrunk", 0);
	assert(ftruncate(file, 4 * page) == 0);
	char *mapped = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	mapped[3 * page] = 1;
	assert(ftruncate(file, 0) == 0);
	sealed = memset(aligned_alloc(page, 2 * page), 1, 2 * page);
	assert(mprotect(sealed, 2 * page, PROT_NONE) == 0);
	assert(mmap(NULL, 1UL << 36, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED);
	lose_block();
	puts("ok");
	return 0;
}
