// what: Memory that the program takes with brk is a root.
// expect: reachable>=50000
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
	void *block = malloc(50000);
	void **memory = sbrk(0);
	if (brk(memory + 512) != 0)
		return 1;
	memory[100] = block;
	puts("ok");
	return 0;
}
