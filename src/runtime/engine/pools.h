/* The blocks that the program's own allocators declare. Call inside a section. */
#pragma once

#include "runtime/record/thread.h"

void pools_create(const void *pool, const char *name);
void pools_allocate(struct thread *self, const void *pool, const void *block, size_t size, struct caller caller);
void pools_free(struct thread *self, const void *pool, const void *block, struct caller caller);
void pools_free_all(struct thread *self, const void *address, bool forgets_pool, struct caller caller);
