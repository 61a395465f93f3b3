/* Blocks that the allocator underneath serves. Each is cleared as it is handed out. */
#pragma once

#include "runtime/blocks/clear.h"
#include "runtime/blocks/native/heap.h"
#include "runtime/blocks/table.h"
#include "runtime/os/arch.h"

enum { JEMALLOC_ZERO = 0x40, JEMALLOC_ARENA_SHIFT = 20 };

/*
 * Where blocks lie side by side, a pointer just past one would keep the next alive. One more byte prevents that. Sizes
 * are not padded for an allocator that the program chose, except for new T[0], whose only pointer is past its end.
 */
ALWAYS_INLINE size_t request_padded_size(const struct request *request)
{
	bool pads =
		heap.pads_blocks || (request->function == FUNCTION_NEW_ARRAY && heap_may_be_empty_array(request->size));

	return request->size + (pads && request->size && request->size < SIZE_MAX);
}

ALWAYS_INLINE void *heap_allocate(const struct request *request)
{
	void *function = heap.functions[request->function], *block = NULL;

	switch (heap_function_call(request->function)) {
	case CALL_CALLOC:
		return heap.calloc(request_padded_size(request), 1);
	case CALL_MALLOCX:
		if (request->flags >> JEMALLOC_ARENA_SHIFT)
			heap.delays_frees = false;
		return ((void *(*)(size_t, int))heap.functions[FUNCTION_MALLOCX])(request->size, request->flags);
	case CALL_WITH_SIZE:
		return ((void *(*)(size_t))function)(request->size);
	case CALL_WITH_ALIGNMENT:
		return ((void *(*)(size_t, size_t))function)(request->alignment, request->size);
	case CALL_WITH_RESULT:
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the analyser cannot read the table of calls */
		*request->error =
			((int (*)(void **, size_t, size_t))function)(&block, request->alignment, request->size);
		return block;
	default:
		return request->alignment ? heap.memalign(request->alignment, request_padded_size(request))
					  : heap.malloc(request_padded_size(request));
	}
}

ALWAYS_INLINE void *heap_resize(void *block, const struct request *request)
{
	return request->function == FUNCTION_RALLOCX ? heap.rallocx(block, request->size, request->flags)
						     : heap.realloc(block, request_padded_size(request));
}

ALWAYS_INLINE void heap_release(void *block, enum heap_function function, int flags)
{
	if (function == FUNCTION_DALLOCX || function == FUNCTION_RALLOCX)
		heap.dallocx(block, flags);
	else
		heap.free(block);
}

ALWAYS_INLINE bool request_is_zeroed(const struct request *request)
{
	return heap_function_call(request->function) == CALL_CALLOC || request->flags & JEMALLOC_ZERO;
}

ALWAYS_INLINE bool request_is_plain(const struct request *request)
{
	enum heap_call call = heap_function_call(request->function);

	return call == CALL_CALLOC || (call == CALL_MALLOC && !request->alignment);
}

/* An invalid request is the allocator's to refuse, and one for a certain arena is the allocator's to serve. */
ALWAYS_INLINE bool request_is_ordinary(const struct request *request)
{
	size_t least = request->function == FUNCTION_POSIX_MEMALIGN ? sizeof(void *)
								    : request->function == FUNCTION_ALIGNED_ALLOC;

	return request->alignment >= least && !(request->alignment & (request->alignment - 1)) &&
	       !(request->flags >> JEMALLOC_ARENA_SHIFT);
}

void native_clear_slowly(char *block, size_t offset, size_t size, bool is_zeroed);

/* Clears a block from `offset` on, with its slack: realloc keeps that, and the scan may read it. */
ALWAYS_INLINE void native_clear(size_t *largest, char *block, size_t offset, const struct request *request)
{
	if (unlikely(request->size > LARGEST_SMALL_BLOCK || !LOAD_RELAXED(&heap.clears) || !request_is_plain(request) ||
		     offset)) {
		*largest = larger(*largest, request->size);
		native_clear_slowly(block, offset, request->size, request_is_zeroed(request));
		arch_clear_dead_frames();
	} else if (!request_is_zeroed(request)) {
		clear_small(block, heap_usable_size(block));
	}
}

ALWAYS_INLINE void native_insert(uintptr_t address, size_t size, context_id site, enum block_state state)
{
	if (likely(table_grain(address, size, heap.dense_below) == GRAIN_COARSE))
		table_insert(GRAIN_COARSE, address, size, site, state);
	else
		table_insert(GRAIN_FINE, address, size, site, state);
}

/* `largest` is the thread's, which this keeps up to date. */
ALWAYS_INLINE void *native_allocate(size_t *largest, const struct request *request, context_id site)
{
	void *block = heap_allocate(request);

	if (likely(block)) {
		native_clear(largest, block, 0, request);
		native_insert((uintptr_t)block, request->size, site, block_state_for(request->function));
	}
	return block;
}

/* For a block that has been taken from the table. If this fails for a size other than 0, it is live again. */
void *native_resize(size_t *largest, const struct block *old, const struct request *request, context_id site);

/*
 * A thread's last few small freed blocks, which glibc would hand out again at once. It is no more than glibc's own
 * thread cache holds, and likewise counts as in use.
 */
enum { NATIVE_QUARANTINE_BLOCKS = 32 };

struct native_quarantine {
	size_t count;
	void *blocks[NATIVE_QUARANTINE_BLOCKS];
};

/* Gives the block to free instead, or NULL. It is off where a block may belong to an arena that the program destroys.
 */
ALWAYS_INLINE void *native_put_off_release(struct native_quarantine *quarantine, const struct block *block)
{
	if (block->size > LARGEST_SMALL_BLOCK || !LOAD_RELAXED(&heap.delays_frees))
		return (void *)block->address;
	void **oldest = &quarantine->blocks[quarantine->count++ % NATIVE_QUARANTINE_BLOCKS], *due = *oldest;

	*oldest = (void *)block->address;
	return due;
}
