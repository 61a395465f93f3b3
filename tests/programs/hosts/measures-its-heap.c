// what: What a program has freed, on any thread and however often, is free: in a child too, and for malloc_trim.
// build: -fno-builtin
// needs: glibc-2.34
// expect: definite=1/100
// stack: lose_block
// skip: jemalloc: these functions tell of glibc's heap
// skip: guard: these functions tell of glibc's heap
// skip: valgrind: these functions tell of glibc's heap
// skip: lsan: these functions tell of glibc's heap
#include "host.h"

#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

enum { BLOCKS = 20000, SIZE = 200, LEEWAY = BLOCKS * SIZE / 8 };

static pid_t builder;
static uintptr_t middle_page; /* its number */

static void *build_and_free(void *unused)
{
	static void *blocks[BLOCKS];

	builder = gettid();
	for (int round = 0; round < 8; round++) {
		for (int i = 0; i < BLOCKS; i++)
			blocks[i] = malloc(SIZE);
		middle_page = (uintptr_t)blocks[BLOCKS / 2] / getpagesize();
		for (int i = 0; i < BLOCKS; i++)
			free(blocks[i]), blocks[i] = NULL;
	}
	return unused;
}

static int is_resident(uintptr_t page)
{
	unsigned char state = 0;

	return mincore((void *)(page * getpagesize()), 1, &state) == 0 && state & 1;
}

/* The heap has room for the blocks already. */
static void build_in_child(size_t in_use)
{
	size_t held = mallinfo2().arena;

	assert(mallinfo2().uordblks < in_use + LEEWAY);
	build_and_free(NULL);
	assert(mallinfo2().uordblks < in_use + LEEWAY);
	assert(mallinfo2().arena < held + LEEWAY || held < in_use + BLOCKS * SIZE / 2);
	_exit(0);
}

int main(void)
{
	size_t in_use = mallinfo2().uordblks;

	build_and_free(NULL);
	assert(mallinfo2().uordblks < in_use + LEEWAY);
	pthread_join(start_thread(build_and_free), NULL);
	assert(mallinfo2().uordblks < in_use + LEEWAY);

	pid_t child = fork();

	if (child == 0)
		build_in_child(in_use);
	await_success(child);
	/* A joined thread lingers in the kernel for a moment. */
	while (tgkill(getpid(), builder, 0) == 0)
		sched_yield();

	size_t held = mallinfo2().arena;

	malloc_trim(0);
	assert(mallinfo2().arena < held || held < in_use + 2 * LEEWAY);
	assert(!is_resident(middle_page));
	lose_block();
	puts("ok");
	return 0;
}
