/* Makes the client requests that its argument names. With -DLIB it is a library that asks in its constructor. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/memcheck.h>

#ifdef LIB
__attribute__((constructor)) static void ask(void)
{
	printf("library %d\n", (int)RUNNING_ON_VALGRIND);
}
#else

#define APART __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static _Alignas(16) char arena[4096];
static void *volatile kept;

APART void lose(size_t size)
{
	USE(malloc(size));
}

static void *ask_in_thread(void *unused)
{
	printf("thread %d\n", (int)RUNNING_ON_VALGRIND);
	return unused;
}

/* Its variables lie in the red zone or in registers, and must outlast the request. */
APART double leaf(double factor, long count)
{
	volatile long below[8] = { 1, 2, 3, 4, 5, 6, 7, 8 };
	double sum = 0;

	for (long i = 0; i < count; i++) {
		VALGRIND_MALLOCLIKE_BLOCK(arena, 16, 0, 0);
		VALGRIND_MAKE_MEM_DEFINED(arena, 16);
		sum += factor * (double)below[i];
		VALGRIND_FREELIKE_BLOCK(arena, 0);
	}
	return sum;
}

static long add(long thread, long one, long other)
{
	(void)thread;
	return one + other;
}

static void asks(void)
{
	pthread_t thread;

	printf("main %d %g %ld\n", (int)RUNNING_ON_VALGRIND, leaf(0.5, 8), (long)VALGRIND_NON_SIMD_CALL2(add, 2, 3));
	pthread_create(&thread, NULL, ask_in_thread, NULL);
	pthread_join(thread, NULL);
	dlclose(dlopen("./library.so", RTLD_NOW));
	dlclose(dlopen("./library.so", RTLD_LAZY));
}

static void counts(void)
{
	unsigned long lost, possible, reachable, suppressed, blocks;
	char *held = malloc(7);

	kept = (char *)malloc(50) + 20;
	lose(30);
	lose(300);
	VALGRIND_DO_LEAK_CHECK;
	VALGRIND_COUNT_LEAK_BLOCKS(blocks, possible, reachable, suppressed);
	VALGRIND_COUNT_LEAKS(lost, possible, reachable, suppressed);
	printf("%lu in %lu, %lu %lu %lu, %u errors\n", lost, blocks, possible, reachable, suppressed,
	       VALGRIND_COUNT_ERRORS);
	free(held);
	free((char *)kept - 20);
}

APART void custom(void)
{
	char *chunk = malloc(1000);

	VALGRIND_MALLOCLIKE_BLOCK(chunk + 16, 10, 0, 0);
	VALGRIND_MALLOCLIKE_BLOCK(chunk + 64, 20, 0, 0);
	VALGRIND_RESIZEINPLACE_BLOCK(chunk + 16, 10, 12, 0);
	VALGRIND_FREELIKE_BLOCK(chunk + 64, 0);
	VALGRIND_FREELIKE_BLOCK(chunk + 64, 0);
	VALGRIND_FREELIKE_BLOCK(NULL, 0);
}

APART void pools(void)
{
	VALGRIND_CREATE_MEMPOOL(1, 0, 0);
	VALGRIND_MEMPOOL_ALLOC(1, arena + 100, 100);
	VALGRIND_MEMPOOL_ALLOC(1, arena + 200, 100);
	VALGRIND_MEMPOOL_ALLOC(1, arena + 300, 100);
	VALGRIND_MOVE_MEMPOOL(1, 2);
	VALGRIND_MEMPOOL_TRIM(2, arena + 100, 140);
	VALGRIND_MEMPOOL_CHANGE(2, arena + 100, arena + 500, 7);
	printf("%u %u\n", VALGRIND_MEMPOOL_EXISTS(1), VALGRIND_MEMPOOL_EXISTS(2));

	VALGRIND_CREATE_MEMPOOL_EXT(3, 0, 0, VALGRIND_MEMPOOL_METAPOOL | VALGRIND_MEMPOOL_AUTO_FREE);
	VALGRIND_MEMPOOL_ALLOC(3, arena + 1000, 1000);
	VALGRIND_MALLOCLIKE_BLOCK(arena + 1100, 33, 0, 0);
	VALGRIND_DESTROY_MEMPOOL(3);
}

int main(int count, char **arguments)
{
	if (strcmp(arguments[1], "asks") == 0)
		asks();
	if (strcmp(arguments[1], "counts") == 0)
		counts();
	if (strcmp(arguments[1], "custom") == 0)
		custom();
	if (strcmp(arguments[1], "pools") == 0)
		pools();
	if (strcmp(arguments[1], "changes") == 0 && count == 3) {
		lose(30);
		VALGRIND_CLO_CHANGE(arguments[2]);
	}
}
#endif
