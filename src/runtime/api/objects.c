/* The calls that declare the program's own objects, and the blocks of its own allocators. */
#include "runtime/base/section.h"
#include "runtime/engine/declarations.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/pools.h"
#include "runtime/engine/public_types.h"

void leaktrace_object_created(const char *kind, const void *address, size_t size)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		declarations_object(self, FUNCTION_OBJECT_CREATED, kind,
				    (struct entry){ (uintptr_t)address, .type = ENTRY_OBJECT, .size = size },
				    THIS_CALLER());
		section_leave();
	}
}

void leaktrace_object_destroyed(const char *kind, const void *address)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		declarations_object(self, FUNCTION_OBJECT_DESTROYED, kind,
				    (struct entry){ (uintptr_t)address, .type = ENTRY_OBJECT }, THIS_CALLER());
		section_leave();
	}
}

void leaktrace_handle_created(const char *kind, uint64_t handle, size_t size)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		declarations_object(self, FUNCTION_OBJECT_CREATED, kind,
				    (struct entry){ handle, .type = ENTRY_HANDLE, .size = size }, THIS_CALLER());
		section_leave();
	}
}

void leaktrace_handle_destroyed(const char *kind, uint64_t handle)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		declarations_object(self, FUNCTION_OBJECT_DESTROYED, kind,
				    (struct entry){ handle, .type = ENTRY_HANDLE }, THIS_CALLER());
		section_leave();
	}
}

void leaktrace_pool_create(const void *pool, const char *name)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		pools_create(pool, name, NULL);
		section_leave();
	}
}

void leaktrace_pool_alloc(const void *pool, const void *block, size_t size)
{
	struct thread *self = block ? ANNOTATIONS_ENTER() : NULL;

	if (self) {
		pools_allocate(&(struct pool_call){ self, pool, FUNCTION_POOL_ALLOC, THIS_CALLER() }, (uintptr_t)block,
			       size);
		section_leave();
	}
}

void leaktrace_pool_free(const void *pool, const void *block)
{
	struct thread *self = block ? ANNOTATIONS_ENTER() : NULL;

	if (self) {
		pools_free(&(struct pool_call){ self, pool, FUNCTION_POOL_FREE, THIS_CALLER() }, (uintptr_t)block);
		section_leave();
	}
}

void leaktrace_pool_clear(const void *pool)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		pools_free_all(&(struct pool_call){ self, pool, FUNCTION_POOL_FREE, THIS_CALLER() }, false);
		section_leave();
	}
}

void leaktrace_pool_destroy(const void *pool)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		pools_free_all(&(struct pool_call){ self, pool, FUNCTION_POOL_FREE, THIS_CALLER() }, true);
		section_leave();
	}
}
