// what: What a program has freed, on any thread and however often, is free for mallinfo2 and malloc_trim.
// build: -fno-builtin
// expect: definite=1/100
// stack: lose_block
// skip: jemalloc: these functions tell of glibc's heap
// skip: guard: these functions tell of glibc's heap
// skip: valgrind: these functions tell of glibc's heap
// skip: lsan: these functions tell of glibc's heap
#include "host.h"

#include <malloc.h>

enum { BLOCKS = 20000, SIZE = 200, LEEWAY = BLOCKS * SIZE / 8 };

static void *build_and_free(void *unused)
{
	static void *blocks[BLOCKS];

	for (int round = 0; round < 8; round++) {
		for (int i = 0; i < BLOCKS; i++)
			blocks[i] = malloc(SIZE);
		for (int i = 0; i < BLOCKS; i++)
			free(blocks[i]), blocks[i] = NULL;
	}
	return unused;
}

int main(void)
{
	size_t in_use = mallinfo2().uordblks;

	build_and_free(NULL);
	assert(mallinfo2().uordblks < in_use + LEEWAY);
	pthread_join(start_thread(build_and_free), NULL);
	assert(mallinfo2().uordblks < in_use + LEEWAY);

	size_t held = mallinfo2().arena;

	malloc_trim(0);
	assert(mallinfo2().arena < held || held < in_use + 2 * LEEWAY);
	lose_block();
	puts("ok");
	return 0;
}
