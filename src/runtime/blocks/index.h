/* The live blocks as the scan sees them: counted, and searchable by any address inside. The world must be stopped. */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/blocks/builtin/builtin.h"
#include "runtime/blocks/native/heap.h"
#include "runtime/blocks/table.h"

/* The table is searched this far back for a block's start; larger blocks are in a separate list. */
enum { INDEX_REACH = 256, HINT_SHIFT = 11, HINT_LIMIT = 1 << 16 };

/* The address filter has a bit for each region of 64 KiB, wrapping around: it is set if a block lies there. */
enum { FILTER_SHIFT = 16, FILTER_BITS = 1 << 15 };

struct block_index {
	struct range span;     /* no block of the process's own lies outside */
	context_id first_site; /* a block is the process's own if its site is this or a later one */
	uint64_t own_blocks;
	bool may_have_untracked_blocks;
	bool may_have_empty_arrays;
	struct vector large; /* of the table's struct block, by address */
	/* By address, the position in `large` that was found last: arenas draw many pointers into few blocks. */
	uint32_t *hints;
	size_t hint_mask;
	uint64_t filter[FILTER_BITS / 64];
};

/* Fills in an index that is all zeros. */
void block_index_build(struct block_index *index, context_id first_site);
void block_index_free(struct block_index *index);

/*
 * Counts a block that is not in the table. block_index_may_find() then knows of it, though block_index_find() does not.
 */
void block_index_admit(struct block_index *index, const struct block *block);

/* Whether a block could be what new T[0] allocates. A program's own operator new[] arrives as something else. */
bool block_may_be_empty_array(const struct block *block);

/* Quickly rules out most addresses that are in no block of the process's own. */
ALWAYS_INLINE bool block_index_may_find(const struct block_index *index, uintptr_t address)
{
	size_t region = (address >> FILTER_SHIFT) % FILTER_BITS;

	return index->filter[region / 64] >> region % 64 & 1;
}

bool block_index_search(const struct block_index *index, uintptr_t address, struct block *block);

/* The block that holds an address. */
ALWAYS_INLINE bool block_index_find(const struct block_index *index, uintptr_t address, struct block *block)
{
	const struct slab *slab = slab_around(address);

	if (likely(slab))
		return builtin_find_around(slab, address, block);
	table_cell *leaf = table_leaf(GRAIN_COARSE, address);
	const struct block *hinted = index->hints ? (const struct block *)index->large.items +
							    index->hints[address >> HINT_SHIFT & index->hint_mask]
						  : NULL;

	if (hinted && address - hinted->address < hinted->size) {
		*block = *hinted;
		return true;
	}
	if (leaf) {
		*block = table_decode(GRAIN_COARSE, leaf, address);
		if (block->state & BLOCK_LIVE && block->state != BLOCK_WATCHED && block->address == address)
			return true;
	}
	struct block found;

	/* A copy, so that the caller's block can stay in registers. */
	return block_index_search(index, address, &found) && (*block = found, true);
}

enum block_selection {
	BLOCKS_ALL,
	BLOCKS_OWN,     /* all of the process's own, and perhaps others */
	BLOCKS_CHANGED, /* in a forked child: most of those that it has written to, and perhaps others, or some twice */
};

void blocks_each(enum block_selection selection, void (*visit)(struct block *block, void *data), void *data);
/* Sets every block's mark back to 0. */
void blocks_clear_marks(void);

/* These fetch what block_index_find() will read for an address. Each needs what the one before has fetched. */
ALWAYS_INLINE void blocks_prefetch_first(uintptr_t address)
{
	const struct map_leaf *leaf = page_map_leaf(address);

	if (likely(leaf))
		__builtin_prefetch(&leaf->slabs[page_map_index(address)]);
	else
		table_prefetch(address);
}

ALWAYS_INLINE void blocks_prefetch_second(uintptr_t address)
{
	const struct slab *slab = page_map_guess_slab(address);

	if (likely(slab)) {
		__builtin_prefetch(slab);
		__builtin_prefetch(&slab->pages);
	}
}

ALWAYS_INLINE void blocks_prefetch_third(uintptr_t address)
{
	const struct slab *slab = page_map_guess_slab(address);

	if (likely(slab)) {
		size_t index = ((address + slab->negated_start) * slab->reciprocal >> RECIPROCAL_SHIFT) % SLAB_SLOTS;

		__builtin_prefetch(&slab->cells[index]);
		__builtin_prefetch((const void *)((uintptr_t)slab->marks + index), 1);
	}
}

/* How much of a live block may hold pointers. */
ALWAYS_INLINE size_t blocks_scanned_size(const struct block *block)
{
	if (likely(!LOAD_RELAXED(&heap.slack_is_used)) || block->state > BLOCK_NEW_ARRAY || !heap_knows_every_size() ||
	    slab_around(block->address))
		return block->size;
	/* glibc's least slack follows from the size; the other allocators answer without a lock too. */
	return larger(block->size, heap.kind == HEAP_GLIBC ? heap_chunk_for(block->size) - CHUNK_HEADER
							   : heap.usable_size((void *)block->address));
}
