/* Blocks that the allocator underneath serves, through the thread's cache. Each is cleared as it is handed out. */
#pragma once

#include "runtime/blocks/clear.h"
#include "runtime/blocks/native/cache.h"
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

/* Allocates from the thread cache or the allocator. On failure it empties the cache and tries again. */
ALWAYS_INLINE void *native_serve(struct cache *cache, const struct request *request)
{
	if (heap.kind != HEAP_GLIBC)
		return heap_allocate(request);
	void *block = request_is_plain(request) ? cache_take(cache, request->size) : NULL;

	if (block) {
		if (request_is_zeroed(request))
			clear_small(block, heap_chunk_of(block) - CHUNK_HEADER);
		return block;
	}
	cache_note_request(cache, request->size);
	do
		block = heap_allocate(request);
	while (unlikely(!block) && cache_empty(cache));
	return block;
}

/* The same for growing a block that has `usable` bytes. */
ALWAYS_INLINE void *native_grow(struct cache *cache, void *old, size_t usable, const struct request *request)
{
	if (heap.kind != HEAP_GLIBC || request->size <= usable)
		return heap_resize(old, request);
	void *block = cache_grow(cache, old, usable, request->size);

	if (block)
		return block;
	cache_note_request(cache, request->size - usable);
	do
		block = heap_resize(old, request);
	while (unlikely(!block) && cache_empty(cache));
	return block;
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

/* A thread's last few small freed blocks wait here, since the cache and glibc would hand them out again at once. */
enum { NATIVE_QUARANTINE_BLOCKS = 32 };

/* One thread's part. */
struct native_thread {
	size_t largest; /* of the blocks that it has allocated, if above LARGEST_SMALL_BLOCK */
	size_t frees;
	void *quarantine[NATIVE_QUARANTINE_BLOCKS]; /* like those in glibc's own thread cache, they count as in use */
	struct cache cache;
};

ALWAYS_INLINE void *native_allocate(struct native_thread *self, const struct request *request, context_id site)
{
	void *block = native_serve(&self->cache, request);

	if (likely(block)) {
		native_clear(&self->largest, block, 0, request);
		native_insert((uintptr_t)block, request->size, site, block_state_for(request->function));
	}
	return block;
}

/* For a block that has been taken from the table. If this fails for a size other than 0, it is live again. */
void *native_resize(struct native_thread *self, const struct block *old, const struct request *request,
		    context_id site);

/* For such a block too. Gives the one, this or another, that is to go to the allocator; or NULL. */
ALWAYS_INLINE void *native_release(struct native_thread *self, const struct block *block)
{
	void *due = (void *)block->address;

	if (block->size <= LARGEST_SMALL_BLOCK && LOAD_RELAXED(&heap.delays_frees)) {
		void **oldest = &self->quarantine[self->frees++ % NATIVE_QUARANTINE_BLOCKS];

		due = *oldest;
		*oldest = (void *)block->address;
	}
	if (!due || (LOAD_RELAXED(&heap.caches_blocks) && cache_put(&self->cache, due)))
		return NULL;
	cache_note_request(&self->cache, 0);
	return due;
}
