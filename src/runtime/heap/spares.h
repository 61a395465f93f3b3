/*
 * Small blocks that the program has freed, kept for its next requests instead of going back to glibc. glibc's own cache
 * holds 7 of a size, so a program that frees a tree and builds another has every block merged and split again, often
 * under an arena's lock. Saving that pays for much of what leaktrace costs.
 *
 * Spares must add little to the heap, so these rules bound them:
 * - a thread gets room for a block only by asking glibc for one of that size;
 * - it has room for at most half of what the other threads leave of SPARES_BUDGET;
 * - for each byte that it asks of glibc, it gives up a byte of the spares that it is not using, and the room for it;
 * - a quarter of the bytes that it frees to glibc count too. Its spares could otherwise lie scattered over a vast free
 *   area, and so would the blocks that they become; that area could never again be used in large pieces.
 *
 * Only their thread changes them, inside a section, and only on glibc's heap. All zeros is a valid set.
 */
#pragma once

#include "runtime/heap/heap.h"

enum {
	SHELVES = 32, /* one for each size of chunk */
	LARGEST_SPARE = (SHELVES - 1) * CHUNK_STEP - CHUNK_HEADER,
	SPARES_BUDGET = 32 << 20,
	TRAFFIC_STEP = 128 << 10,
};

/*
 * Lies in the block. A program that writes to freed memory breaks the seal, and the link is then not followed. That
 * loses the rest of the shelf, and would do so again and again, so such a program gets no more spares.
 */
struct spare {
	struct spare *next;
	uintptr_t seal;
} __attribute__((may_alias));

/* The numbers count blocks. */
struct shelf {
	struct spare *first;
	_Atomic uint32_t count; /* relaxed: other threads read it for statistics */
	uint32_t limit;
	uint32_t wanted;       /* asked of glibc since spares_tend() */
	uint32_t former_count; /* at that time */
};

struct spares {
	uint64_t traffic; /* bytes that count against the spares, since spares_tend() */
	uint64_t claimed; /* of the budget: the shelves' limits, in bytes */
	struct shelf shelves[SHELVES];
};

/* Gives spares up for the traffic, and gives shelves the room that they have earned. */
void spares_tend(struct spares *self);

/* Returns whether there were any. */
bool spares_give_up_all(struct spares *self);

/* In bytes, as glibc counts them. Another thread's figure may be a little out of date. */
uint64_t spares_size(const struct spares *self);

/* Takes all that belonged to a thread that is gone, room included. `self` must have none. */
void spares_take_over(struct spares *self, struct spares *former);

/* Only the `surviving` ones, if any, keep their part of the budget. */
void spares_restart_in_child(const struct spares *surviving);

ALWAYS_INLINE bool spares_need_tending(const struct spares *self)
{
	return self->traffic >= TRAFFIC_STEP;
}

/* Call it before asking glibc for this many bytes. */
ALWAYS_INLINE void spares_make_way(struct spares *self, size_t size)
{
	self->traffic += size;
	if (unlikely(spares_need_tending(self)))
		spares_tend(self);
}

ALWAYS_INLINE uintptr_t spare_seal(const struct spare *spare)
{
	return ~((uintptr_t)spare ^ (uintptr_t)spare->next);
}

/* For a shelf that is not empty. */
ALWAYS_INLINE void *shelf_pop(struct shelf *shelf)
{
	struct spare *spare = shelf->first;

	shelf->first = spare->next;
	STORE_RELAXED(&shelf->count, LOAD_RELAXED(&shelf->count) - 1);
	if (unlikely(spare->seal != spare_seal(spare))) {
		shelf->first = NULL;
		STORE_RELAXED(&shelf->count, 0);
		STORE_RELAXED(&heap.keeps_spares, false);
	}
	__builtin_prefetch(shelf->first, 1);
	*spare = (struct spare){ 0 };
	return spare;
}

/* A block with the usual alignment, or NULL. */
ALWAYS_INLINE void *spares_take(struct spares *self, size_t size)
{
	if (unlikely(size > LARGEST_SPARE))
		return NULL;
	struct shelf *shelf = &self->shelves[heap_chunk_for(size) / CHUNK_STEP];

	if (shelf->first)
		return shelf_pop(shelf);
	shelf->wanted++;
	return NULL;
}

/* Returns whether the block is kept. If not, it is glibc's to free, and tending may be needed. */
ALWAYS_INLINE bool spares_put(struct spares *self, void *block)
{
	size_t size = heap_chunk_of(block);
	struct shelf *shelf = &self->shelves[size < SHELVES * CHUNK_STEP ? size / CHUNK_STEP : 0];
	uint32_t count = LOAD_RELAXED(&shelf->count);
	struct spare *spare = block;

	/* No chunk belongs on the first shelf, so that one never gets room. */
	if (count >= shelf->limit) {
		self->traffic += size / 4;
		return false;
	}
	spare->next = shelf->first;
	spare->seal = spare_seal(spare);
	shelf->first = spare;
	STORE_RELAXED(&shelf->count, count + 1);
	return true;
}

/* For realloc: moves a block to a spare of `size`, which is more than its `usable` bytes. NULL if there is none. */
ALWAYS_INLINE void *spares_grow(struct spares *self, char *block, size_t usable, size_t size)
{
	char *spare = spares_take(self, size);

	if (!spare)
		return NULL;
	__builtin_memcpy(spare, block, CHUNK_HEADER);
	for (size_t at = CHUNK_HEADER; at < usable; at += CHUNK_STEP)
		__builtin_memcpy(spare + at, block + at, CHUNK_STEP);
	if (!spares_put(self, block))
		heap.free(block);
	return spare;
}
