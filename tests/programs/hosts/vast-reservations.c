// what: Terabytes of reserved addresses do not hold up the check, and the page that is in use is a root.
// expect: reachable>=50000
// skip: valgrind: it has no room for them
// skip: lsan: it has no room for them
// skip: qemu: it keeps a record of every page
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static void **reserve(size_t size)
{
	return mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

int main(void)
{
	size_t size = 32UL << 40;
	void **memory;
	while ((memory = reserve(size)) == MAP_FAILED)
		size /= 2;
	memory += size / 2 / sizeof *memory;
	mprotect(memory, 4096, PROT_READ | PROT_WRITE);
	*memory = malloc(50000);
	puts("ok");
	return 0;
}
