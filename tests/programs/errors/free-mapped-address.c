// what: Freeing memory that came from mmap is reported and skipped.
// skip: jemalloc: it can be given such memory to allocate from
// expect: error=invalid-free
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(void)
{
	char *volatile memory = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	free(memory);
	puts("ok");
	return 0;
}
