// what: A program that keeps writing to blocks that it has freed, where glibc does not mind, has a heap of steady size.
// build: -fno-builtin
// expect: definite=1/100
// stack: lose_block
// skip: jemalloc: these figures tell of glibc's heap
// skip: guard: these figures tell of glibc's heap
// skip: valgrind: these figures tell of glibc's heap
// skip: lsan: these figures tell of glibc's heap
// skip: redzone: it reports those writes
#include "host.h"

#include <malloc.h>

enum { BLOCKS = 100, ROUNDS = 5000, SIZE = 56 };

int main(void)
{
	static long *volatile blocks[BLOCKS];

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < BLOCKS; i++)
			blocks[i] = malloc(SIZE);
		for (int i = 0; i < BLOCKS; i++) {
			free(blocks[i]);
			blocks[i][1] = 0;
			blocks[i] = NULL;
		}
	}
	assert(mallinfo2().arena < 1 << 20);
	lose_block();
	puts("ok");
	return 0;
}
