/* What a wrapper asks of the heap, and how that is served: from the thread's spares, or by the allocator. */
#pragma once

#include "runtime/heap/clear.h"
#include "runtime/heap/spares.h"

struct request {
	enum heap_function function;
	size_t size;
	size_t alignment; /* 0 for the allocator's own */
	int flags;        /* jemalloc's */
	int *error;       /* posix_memalign's result */
};

enum { JEMALLOC_ZERO = 0x40 };

/*
 * Where blocks lie side by side, a pointer just past one would keep the next alive. One more byte prevents that. An
 * allocator that the program has chosen keeps its sizes, but for new T[0], whose only pointer is such a one.
 */
ALWAYS_INLINE size_t request_padded_size(const struct request *request)
{
	bool pads =
		heap.pads_blocks || (request->function == FUNCTION_NEW_ARRAY && heap_may_be_empty_array(request->size));

	return request->size + (pads && request->size && request->size < SIZE_MAX);
}

ALWAYS_INLINE void *heap_allocate(const struct request *request)
{
	void *block = NULL;

	switch (request->function) {
	case FUNCTION_CALLOC:
		return heap.calloc(request_padded_size(request), 1);
	case FUNCTION_POSIX_MEMALIGN:
		*request->error = heap.posix_memalign(&block, request->alignment, request->size);
		return block;
	case FUNCTION_ALIGNED_ALLOC:
		return heap.aligned_alloc(request->alignment, request->size);
	case FUNCTION_MEMALIGN:
		return heap.memalign(request->alignment, request->size);
	case FUNCTION_VALLOC:
		return heap.valloc(request->size);
	case FUNCTION_PVALLOC:
		return heap.pvalloc(request->size);
	case FUNCTION_MALLOCX:
	case FUNCTION_RALLOCX:
		return heap.mallocx(request->size, request->flags);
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
	return request->function == FUNCTION_CALLOC || request->flags & JEMALLOC_ZERO;
}

ALWAYS_INLINE bool request_is_plain(const struct request *request)
{
	return request->function <= FUNCTION_REALLOCARRAY ||
	       ((request->function == FUNCTION_NEW || request->function == FUNCTION_NEW_ARRAY) && !request->alignment);
}

/* The thread's own spares are never the reason why a request fails. */
ALWAYS_INLINE void *request_serve(struct spares *spares, const struct request *request)
{
	if (heap.kind != HEAP_GLIBC)
		return heap_allocate(request);
	void *block = request_is_plain(request) ? spares_take(spares, request->size) : NULL;

	if (block) {
		if (request_is_zeroed(request))
			clear_small(block, heap_chunk_of(block) - CHUNK_HEADER);
		return block;
	}
	spares_make_way(spares, request->size);
	do
		block = heap_allocate(request);
	while (unlikely(!block) && spares_give_up_all(spares));
	return block;
}

/* The same for resizing a block that has `usable` bytes. With SIZE_MAX, the allocator alone does it. */
ALWAYS_INLINE void *request_serve_again(struct spares *spares, void *old, size_t usable, const struct request *request)
{
	if (heap.kind != HEAP_GLIBC || request->size <= usable)
		return heap_resize(old, request);
	void *block = spares_grow(spares, old, usable, request->size);

	if (block)
		return block;
	spares_make_way(spares, request->size - usable);
	do
		block = heap_resize(old, request);
	while (unlikely(!block) && spares_give_up_all(spares));
	return block;
}
