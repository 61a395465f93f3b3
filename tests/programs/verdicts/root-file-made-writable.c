// what: A file mapping that is made writable only later is a root.
// expect: reachable>=50000
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
	int file = memfd_create("pool", 0);
	if (ftruncate(file, 8192) != 0)
		return 1;
	void **memory = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE, file, 0);
	mprotect(memory, 4096, PROT_READ | PROT_WRITE);
	memory[3] = malloc(50000);
	puts("ok");
	return 0;
}
