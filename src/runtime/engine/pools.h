/* The blocks that the program's own allocators declare. Call inside a section. */
#pragma once

#include "runtime/record/thread.h"

struct pool_call {
	struct thread *self;
	const void *pool;
	enum heap_function function;
	struct caller caller;
};

/* Freeing a block also frees the blocks of the pool `inner` that lie in it, unless that is NULL. */
void pools_create(const void *pool, const char *name, const void *inner);
bool pools_exists(const void *pool);
void pools_move(const void *pool, const void *address);

void pools_allocate(const struct pool_call *call, uintptr_t block, size_t size);
void pools_free(const struct pool_call *call, uintptr_t block);
void pools_free_all(const struct pool_call *call, bool forgets_pool);
/* Frees or shortens the blocks so that they lie in `kept`. */
void pools_trim(const struct pool_call *call, struct range kept);
/* The block keeps its stack. */
void pools_change(const void *pool, uintptr_t block, struct range place);
