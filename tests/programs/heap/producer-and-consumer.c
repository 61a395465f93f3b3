// what: Blocks that another thread frees are used again, so the heap stays small.
// build: -fno-builtin
#include "../hosts/host.h"

#include <malloc.h>

enum { BATCH = 500, ROUNDS = 2000 };

static int ends[2];

static void *consume(void *unused)
{
	for (void *blocks[BATCH]; read(ends[0], blocks, sizeof blocks) == sizeof blocks;)
		for (int i = 0; i < BATCH; i++)
			free(blocks[i]);
	return unused;
}

int main(void)
{
	assert(pipe(ends) == 0);
	pthread_t consumer = start_thread(consume);

	for (int round = 0; round < ROUNDS; round++) {
		void *blocks[BATCH];

		for (int i = 0; i < BATCH; i++)
			blocks[i] = malloc(16 + (size_t)i % 7 * 60);
		assert(write(ends[1], blocks, sizeof blocks) == sizeof blocks);
	}
	close(ends[1]);
	pthread_join(consumer, NULL);
	assert(mallinfo2().arena < 16 << 20);
	puts("ok");
}
