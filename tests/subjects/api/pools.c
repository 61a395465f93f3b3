/* Blocks that the program carves out of its own pool. */
#include "cases.h"

#include <stdio.h>

static _Alignas(16) char static_arena[4096];
static char *volatile arena;

static NOINLINE void carve(size_t offset, size_t size, void *volatile *holder)
{
	leaktrace_pool_alloc((void *)&arena, arena + offset, size);
	if (holder)
		*holder = arena + offset;
}

/* 16 bytes are reachable, 32 lost, and 48 and a heap block of 100 are lost through those. */
CASE(pool)
{
	arena = count == 1 ? calloc(1, 4096) : static_arena;
	leaktrace_pool_create((void *)&arena, "nodes");
	carve(512, 8, NULL);
	leaktrace_pool_clear((void *)&arena);
	carve(64, 16, &kept);
	carve(128, 32, NULL);
	carve(192, 48, (void **)(arena + 128));
	*(void **)(arena + 192) = malloc(100);
	carve(256, 64, NULL);
	leaktrace_pool_free((void *)&arena, arena + 256);
	carve(320, 5, NULL);
	leaktrace_ignore(arena + 320);
}

CASE(misusing_pool)
{
	arena = static_arena;
	carve(64, 16, NULL);
	leaktrace_pool_free((void *)&arena, arena + 64);
	leaktrace_pool_free((void *)&arena, arena + 64);
	leaktrace_pool_free((void *)&arena, arena + 999);
	carve(128, 16, NULL);
	leaktrace_pool_destroy((void *)&arena);
}

CASE(pool_checkpoints)
{
	uint64_t checkpoint = 0;

	arena = static_arena;
	for (long i = 0; i < count; i++) {
		checkpoint = leaktrace_checkpoint();
		carve(64, 16, NULL);
		leaktrace_pool_free((void *)&arena, arena + 64);
	}
	carve(128, 16, NULL);
	printf("%ld\n", leaktrace_check_since(checkpoint));
}

CASE(ignoring_many)
{
	arena = calloc((size_t)count, 16);
	for (size_t i = 0; i < (size_t)count; i++) {
		carve(16 * i, 16, NULL);
		leaktrace_ignore(arena + 16 * i);
		leaktrace_ignore(malloc(1));
	}
}
