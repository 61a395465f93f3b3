/* The allocator underneath: whichever comes after the runtime in the loader's order. */
#pragma once

#include "common/trace_format.h"
#include "runtime/blocks/allocator.h"

#include <link.h>

enum heap_kind {
	HEAP_GLIBC,
	HEAP_JEMALLOC,
	HEAP_TCMALLOC,
	HEAP_MIMALLOC,
	HEAP_UNKNOWN, /* perhaps only a layer that forwards to the next malloc */
};

/* Written at start-up only, but for the atomic fields. jemalloc's own functions are NULL on the others. */
struct heap {
	void *(*malloc)(size_t);
	void (*free)(void *);
	void *(*calloc)(size_t, size_t);
	void *(*realloc)(void *, size_t);
	size_t (*usable_size)(void *);
	size_t dense_below;  /* blocks smaller than this may start less than 32 bytes apart */
	_Atomic bool clears; /* with zeros; off where the allocator may fill blocks with a pattern, which must stay */
	_Atomic bool slack_is_used; /* the program has asked for usable sizes, and may keep pointers past the requested
				       ones */
	_Atomic bool caches_blocks; /* see cache.h; once off, it stays off */
	enum heap_kind kind;
	bool is_bypassed;          /* some of its entry points are not interposed */
	_Atomic bool delays_frees; /* off where a block may belong to an arena that the program destroys */
	bool pads_blocks;          /* see request_padded_size() */
	const char *name;
	const struct link_map *object;
	struct allocator_library libraries[HEAP_UNKNOWN + 1]; /* see allocator_libraries() */
	struct range main_arena;                              /* glibc's */
	void *(*memalign)(size_t, size_t);
	void *functions[HEAP_FUNCTIONS]; /* its own definitions of those in HEAP_FUNCTION_TABLE */
	void *(*rallocx)(void *, size_t, int);
	void (*dallocx)(void *, int);
	int (*mallctl)(const char *, void *, size_t *, void *, size_t);
};

extern INTERNAL struct heap heap;

/* Whether it is glibc's, with its usual settings, and the program has no other. */
bool heap_is_stock(void);
/* Adds its figures to the allocator_* fields. It takes the allocator's locks. */
void heap_add_statistics(struct trace_summary *summary);

/* Whether `heap.usable_size` works for every block in the table. */
static inline bool heap_knows_every_size(void)
{
	const struct allocator_library *others = heap.libraries + (heap.kind != HEAP_GLIBC);

	return heap.kind != HEAP_UNKNOWN && !heap.is_bypassed && !others->object;
}

/* glibc keeps a block in a chunk: a word with the chunk's size and some flags, and then the block. */
enum { CHUNK_HEADER = sizeof(size_t), CHUNK_STEP = 16, SMALLEST_CHUNK = 32, CHUNK_IS_MAPPED = 2 };

ALWAYS_INLINE size_t heap_chunk_for(size_t size)
{
	return larger(align_up(size + CHUNK_HEADER, CHUNK_STEP), SMALLEST_CHUNK);
}

ALWAYS_INLINE size_t heap_chunk_of(const void *block)
{
	return align_down(((const size_t *)block)[-1], CHUNK_STEP);
}

/* An array with destructors starts with its length, padded to the elements' alignment. An empty one is only that. */
ALWAYS_INLINE bool heap_may_be_empty_array(size_t size)
{
	return size >= sizeof(size_t) && size <= 128 && is_power_of_two(size);
}

/* Whether a block has a mapping to itself, which cannot hold an earlier block's data. */
ALWAYS_INLINE bool heap_is_fresh_mapping(const void *block)
{
	return heap.kind == HEAP_GLIBC && ((const size_t *)block)[-1] & CHUNK_IS_MAPPED;
}

/* For a live block. glibc's own function would also read the next chunk, which is often a cache miss. */
ALWAYS_INLINE size_t heap_usable_size(void *block)
{
	return heap.kind == HEAP_GLIBC && !heap_is_fresh_mapping(block) ? heap_chunk_of(block) - CHUNK_HEADER
									: heap.usable_size(block);
}

/* The bytes that realloc keeps of a growing block. The program may have used the slack, asking or not. */
ALWAYS_INLINE size_t heap_kept_size(void *block, size_t size)
{
	return align_up(heap.kind != HEAP_UNKNOWN || LOAD_RELAXED(&heap.slack_is_used) ? heap_usable_size(block) : size,
			8);
}
