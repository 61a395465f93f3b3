/* crowd COUNT: that many threads are alive at once, and each holds a few blocks of several sizes. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 20, STACK_SIZE = 256 << 10 };

static pthread_barrier_t all_started;

static void *work(void *unused)
{
	char *volatile blocks[BLOCKS];

	for (size_t i = 0; i < BLOCKS; i++) {
		size_t size = 24 << i % 5;

		blocks[i] = malloc(size);
		if (!blocks[i])
			abort();
		memset(blocks[i], 1, size);
	}
	pthread_barrier_wait(&all_started);
	for (size_t i = 0; i < BLOCKS; i++)
		free(blocks[i]);
	return unused;
}

int main(int argc, char **argv)
{
	unsigned count = argc == 2 ? strtoul(argv[1], NULL, 10) : 1;
	pthread_t *threads = calloc(count, sizeof *threads);
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_barrier_init(&all_started, NULL, count);
	for (unsigned i = 0; i < count; i++)
		if (!threads || pthread_create(&threads[i], &attributes, work, NULL))
			abort();
	for (unsigned i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	puts("ok");
	return 0;
}
