/*
 * The thread cache: small freed blocks, kept for the thread's next requests instead of going back to glibc. glibc's
 * tcache holds 7 of a size, so a program that frees a tree and builds another has every block coalesced and split
 * again, often under an arena's lock. Avoiding that pays for much of leaktrace's overhead.
 *
 * The cache must add little to the heap, so these rules bound it:
 * - a bin's capacity grows by one block only when a request of its size misses the cache;
 * - a thread's capacity is at most half of what the other threads leave of CACHE_BUDGET;
 * - for each byte that the thread requests from glibc, it evicts a byte from its idle bins, and loses that capacity;
 * - a quarter of the bytes that it frees to glibc count too. Cached blocks could otherwise lie scattered over a vast
 *   free area, and fragment it for good as they are reused.
 *
 * Only the owning thread changes a cache, inside a section, and only on glibc's heap. All zeros is an empty cache.
 */
#pragma once

#include "runtime/blocks/native/heap.h"

enum {
	BINS = 32, /* one for each size of chunk */
	LARGEST_CACHED = (BINS - 1) * CHUNK_STEP - CHUNK_HEADER,
	CACHE_BUDGET = 32 << 20,
	TRAFFIC_STEP = 128 << 10,
};

/*
 * The free-list link, stored in the freed block. A program that writes to freed memory breaks the checksum, and the
 * link is then not followed. That loses the rest of the bin, and would do so again and again, so caching is then turned
 * off.
 */
struct cached_block {
	struct cached_block *next;
	uintptr_t checksum;
} __attribute__((may_alias));

/* The free list of one chunk size. The numbers count blocks. */
struct cache_bin {
	struct cached_block *first;
	_Atomic uint32_t count; /* relaxed: other threads read it for statistics */
	uint32_t limit;
	uint32_t misses;       /* misses since the last cache_flush() */
	uint32_t former_count; /* `count` at that flush */
};

struct cache {
	uint64_t traffic;  /* bytes to evict at the next cache_flush() */
	uint64_t reserved; /* of the budget: the bins' limits, in bytes */
	struct cache_bin bins[BINS];
};

/* Evicts blocks in proportion to `traffic`, and raises each bin's limit by its misses. */
void cache_flush(struct cache *self);

/* Frees every cached block to glibc. Returns whether there were any. */
bool cache_empty(struct cache *self);

/* In bytes, as glibc counts them. Another thread's figure may be a little out of date. */
uint64_t cache_size(const struct cache *self);

/* Takes the blocks and the capacity of a finished thread's cache. `self` must be empty. */
void cache_take_over(struct cache *self, struct cache *former);

/* Only the `surviving` cache, if any, keeps its part of the budget. */
void cache_restart_in_child(const struct cache *surviving);

ALWAYS_INLINE bool cache_needs_flush(const struct cache *self)
{
	return self->traffic >= TRAFFIC_STEP;
}

/* Call it before asking glibc for this many bytes. */
ALWAYS_INLINE void cache_note_request(struct cache *self, size_t size)
{
	self->traffic += size;
	if (unlikely(cache_needs_flush(self)))
		cache_flush(self);
}

ALWAYS_INLINE uintptr_t link_checksum(const struct cached_block *cached)
{
	return ~((uintptr_t)cached ^ (uintptr_t)cached->next);
}

/* For a bin that is not empty. */
ALWAYS_INLINE void *bin_pop(struct cache_bin *bin)
{
	struct cached_block *cached = bin->first;

	bin->first = cached->next;
	STORE_RELAXED(&bin->count, LOAD_RELAXED(&bin->count) - 1);
	if (unlikely(cached->checksum != link_checksum(cached))) {
		bin->first = NULL;
		STORE_RELAXED(&bin->count, 0);
		STORE_RELAXED(&heap.caches_blocks, false);
	}
	__builtin_prefetch(bin->first, 1);
	*cached = (struct cached_block){ 0 };
	return cached;
}

/* A block with the usual alignment, or NULL. */
ALWAYS_INLINE void *cache_take(struct cache *self, size_t size)
{
	if (unlikely(size > LARGEST_CACHED))
		return NULL;
	struct cache_bin *bin = &self->bins[heap_chunk_for(size) / CHUNK_STEP];

	if (bin->first)
		return bin_pop(bin);
	bin->misses++;
	return NULL;
}

/* Returns whether the block was cached. If not, free it to glibc; a flush may also be due. */
ALWAYS_INLINE bool cache_put(struct cache *self, void *block)
{
	size_t size = heap_chunk_of(block);
	struct cache_bin *bin = &self->bins[size < BINS * CHUNK_STEP ? size / CHUNK_STEP : 0];
	uint32_t count = LOAD_RELAXED(&bin->count);
	struct cached_block *cached = block;

	/* No chunk size maps to bin 0, so its limit stays 0. */
	if (count >= bin->limit) {
		self->traffic += size / 4;
		return false;
	}
	cached->next = bin->first;
	cached->checksum = link_checksum(cached);
	bin->first = cached;
	STORE_RELAXED(&bin->count, count + 1);
	return true;
}

/* For realloc: copies a block to a cached one of `size`, which exceeds its `usable` bytes. NULL on a miss. */
ALWAYS_INLINE void *cache_grow(struct cache *self, char *block, size_t usable, size_t size)
{
	char *cached = cache_take(self, size);

	if (!cached)
		return NULL;
	__builtin_memcpy(cached, block, CHUNK_HEADER);
	for (size_t at = CHUNK_HEADER; at < usable; at += CHUNK_STEP)
		__builtin_memcpy(cached + at, block + at, CHUNK_STEP);
	if (!cache_put(self, block))
		heap.free(block);
	return cached;
}
