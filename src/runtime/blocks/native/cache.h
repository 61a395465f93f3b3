/*
 * Small blocks that the program has freed, kept for its next requests instead of going back to glibc. glibc's own cache
 * holds 7 of a size, so a program that frees a tree and builds another has every block merged and split again, often
 * under an arena's lock. Saving that pays for much of what leaktrace costs.
 *
 * Spares must add little to the heap, so these rules bound them:
 * - a thread gets room for a block only by asking glibc for one of that size;
 * - it has room for at most half of what the other threads leave of CACHE_BUDGET;
 * - for each byte that it asks of glibc, it gives up a byte of the spares that it is not using, and the room for it;
 * - a quarter of the bytes that it frees to glibc count too. Its spares could otherwise lie scattered over a vast free
 *   area, and so would the blocks that they become; that area could never again be used in large pieces.
 *
 * Only their thread changes them, inside a section, and only on glibc's heap. All zeros is a valid set.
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
 * Lies in the block. A program that writes to freed memory breaks the checksum, and the link is then not followed. That
 * loses the rest of the bin, and would do so again and again, so such a program gets no more spares.
 */
struct cached_block {
	struct cached_block *next;
	uintptr_t checksum;
} __attribute__((may_alias));

/* The numbers count blocks. */
struct bin {
	struct cached_block *first;
	_Atomic uint32_t count; /* relaxed: other threads read it for statistics */
	uint32_t limit;
	uint32_t wanted;       /* asked of glibc since cache_flush() */
	uint32_t former_count; /* at that time */
};

struct cache {
	uint64_t traffic; /* bytes that count against the spares, since cache_flush() */
	uint64_t claimed; /* of the budget: the bins' limits, in bytes */
	struct bin bins[BINS];
};

/* Gives spares up for the traffic, and gives bins the room that they have earned. */
void cache_flush(struct cache *self);

/* Returns whether there were any. */
bool cache_empty(struct cache *self);

/* In bytes, as glibc counts them. Another thread's figure may be a little out of date. */
uint64_t cache_size(const struct cache *self);

/* Takes all that belonged to a thread that is gone, room included. `self` must have none. */
void cache_take_over(struct cache *self, struct cache *former);

/* Only the `surviving` ones, if any, keep their part of the budget. */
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
ALWAYS_INLINE void *bin_pop(struct bin *bin)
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
	struct bin *bin = &self->bins[heap_chunk_for(size) / CHUNK_STEP];

	if (bin->first)
		return bin_pop(bin);
	bin->wanted++;
	return NULL;
}

/* Returns whether the block is kept. If not, it is glibc's to free, and tending may be needed. */
ALWAYS_INLINE bool cache_put(struct cache *self, void *block)
{
	size_t size = heap_chunk_of(block);
	struct bin *bin = &self->bins[size < BINS * CHUNK_STEP ? size / CHUNK_STEP : 0];
	uint32_t count = LOAD_RELAXED(&bin->count);
	struct cached_block *cached = block;

	/* No chunk belongs on the first bin, so that one never gets room. */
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

/* For realloc: moves a block to a cached of `size`, which is more than its `usable` bytes. NULL if there is none. */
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
