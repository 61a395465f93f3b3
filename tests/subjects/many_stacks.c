/*
 * many_stacks THREADS: each thread allocates and frees under a million different stacks. Early on and half way it loses
 * a block, and it ends with a double free of one that it freed long before. It prints the turns of those three stacks.
 */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 20, EARLY = 0x00a53, LATE = 0x8c3a5, TWICE = 0x4f00f };

static _Thread_local void *volatile freed;
static volatile int returns;

static void descend(unsigned path, int depth);

__attribute__((noipa)) static void left(unsigned path, int depth)
{
	descend(path, depth);
	returns += !path;
}

__attribute__((noipa)) static void right(unsigned path, int depth)
{
	descend(path, depth);
	returns -= !path;
}

__attribute__((noipa)) static void descend(unsigned path, int depth)
{
	if (depth) {
		(path >> (depth - 1) & 1 ? right : left)(path, depth - 1);
		return;
	}
	void *volatile block = malloc(path == EARLY ? 111 : path == LATE ? 222 : path == TWICE ? 777 : 24);

	if (path == TWICE)
		freed = block;
	if (path != EARLY && path != LATE)
		free(block);
	block = NULL;
}

static void *work(void *unused)
{
	for (unsigned path = 0; path < 1U << DEPTH; path++)
		descend(path, DEPTH);
	free(freed);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[8];
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	assert(count <= 8);
	for (long i = 0; i < count; i++)
		assert(pthread_create(&threads[i], NULL, work, NULL) == 0);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%d %d %d\n", EARLY, LATE, TWICE);
	return 0;
}
