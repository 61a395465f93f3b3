/*
 * Each native block's metadata, in shadow memory: 4 bytes for every 32. The program cannot overwrite it, and gets the
 * allocator's pointers unchanged. A cell belongs to whichever thread owns the block, so plain (relaxed) accesses do;
 * the allocator's own synchronisation orders one owner after another.
 *
 * Allocators with size classes put tiny blocks closer than 32 bytes. Those go into a second, fine shadow, with a cell
 * for every 8 bytes; it is touched only for the pages that hold them.
 */
#pragma once

#include "runtime/blocks/block.h"

typedef _Atomic uint32_t table_cell;

/* A cell, from its low bits up: the state, bit 4 of the address, the size, the site. */
enum { CELL_STATE = 7, CELL_ODD = 8, CELL_SIZE_SHIFT = 4, CELL_SITE_SHIFT = 10 };

/* A size that does not fit goes on in the next cell or two: the block covers their memory, so none starts there. */
enum { CELL_LONG_SIZE = 63, EXTENSION_SHIFT = 4, EXTENSION_BITS = 28, EXTENSION_GOES_ON = 8 };

enum grain { GRAIN_COARSE, GRAIN_FINE, GRAINS };

enum { LEAF_BITS = 24, BRANCH_BITS = 12, TRUNK_BITS = 12, LEAF_SPAN = 1 << LEAF_BITS };

/* Leaves are mapped on demand, published with release, and never unmapped. */
typedef table_cell *_Atomic table_branch[1 << BRANCH_BITS];
extern INTERNAL table_branch *_Atomic table_trunk[GRAINS][1 << TRUNK_BITS];

ALWAYS_INLINE unsigned grain_shift(enum grain grain)
{
	return grain == GRAIN_COARSE ? 5 : 3;
}

ALWAYS_INLINE table_cell *table_leaf(enum grain grain, uintptr_t address)
{
	table_branch *branch =
		LOAD_ACQUIRE(&table_trunk[grain][address >> (LEAF_BITS + BRANCH_BITS) & ((1 << TRUNK_BITS) - 1)]);

	return likely(branch) ? LOAD_ACQUIRE(&(*branch)[address >> LEAF_BITS & ((1 << BRANCH_BITS) - 1)]) : NULL;
}

ALWAYS_INLINE size_t table_index(enum grain grain, uintptr_t address)
{
	return address % LEAF_SPAN >> grain_shift(grain);
}

/* What the low bits of a cell must be if a block in this state starts at `address`. */
ALWAYS_INLINE uint32_t cell_signature(enum grain grain, uintptr_t address, enum block_state state)
{
	return state | (grain == GRAIN_COARSE ? address >> 1 & CELL_ODD : 0);
}

ALWAYS_INLINE size_t cell_size(const table_cell *cell, uint32_t value)
{
	size_t size = value >> CELL_SIZE_SHIFT & CELL_LONG_SIZE;
	uint32_t extension = LOAD_RELAXED(&cell[1]); /* whether or not it is one: a load that waits for no other */

	if (unlikely((size == CELL_LONG_SIZE) &
		     ((extension & (CELL_STATE | EXTENSION_GOES_ON)) == (BLOCK_EXTENSION | EXTENSION_GOES_ON))))
		return extension >> EXTENSION_SHIFT | (size_t)(LOAD_RELAXED(&cell[2]) >> EXTENSION_SHIFT)
							      << EXTENSION_BITS;
	return size == CELL_LONG_SIZE ? extension >> EXTENSION_SHIFT : size;
}

ALWAYS_INLINE void cell_fill(table_cell *cell, uint32_t signature, size_t size, context_id site)
{
	uint32_t extension = (uint32_t)size << EXTENSION_SHIFT | BLOCK_EXTENSION;

	if (unlikely(size >> EXTENSION_BITS)) {
		STORE_RELAXED(&cell[2], (uint32_t)(size >> EXTENSION_BITS) << EXTENSION_SHIFT | BLOCK_EXTENSION);
		extension |= EXTENSION_GOES_ON;
	}
	/* Without a branch: a short size's extension lands in the first cell, and is overwritten at once. */
	STORE_RELAXED(&cell[size >= CELL_LONG_SIZE], extension);
	STORE_RELAXED(cell,
		      site << CELL_SITE_SHIFT | (uint32_t)smaller(size, CELL_LONG_SIZE) << CELL_SIZE_SHIFT | signature);
}

table_cell *table_add_leaf(enum grain grain, uintptr_t address);

ALWAYS_INLINE enum grain table_grain(uintptr_t address, size_t size, size_t dense_below)
{
	return size < dense_below || address % 16 ? GRAIN_FINE : GRAIN_COARSE;
}

ALWAYS_INLINE void table_insert(enum grain grain, uintptr_t address, size_t size, context_id site,
				enum block_state state)
{
	table_cell *leaf = table_leaf(grain, address);

	if (likely(leaf) || (leaf = table_add_leaf(grain, address)))
		cell_fill(&leaf[table_index(grain, address)], cell_signature(grain, address, state), size, site);
}

ALWAYS_INLINE bool table_take_at(enum grain grain, uintptr_t address, enum block_state state, struct block *block)
{
	table_cell *leaf = table_leaf(grain, address);

	if (unlikely(!leaf || address % (grain == GRAIN_COARSE ? 16 : 8)))
		return false;
	table_cell *cell = &leaf[table_index(grain, address)];
	uint32_t value = LOAD_RELAXED(cell);

	if (unlikely((value & (CELL_STATE | CELL_ODD)) != cell_signature(grain, address, state)))
		return false;
	*block = (struct block){ address, cell_size(cell, value), value >> CELL_SITE_SHIFT, state };
	STORE_RELAXED(cell, value ^ state ^ BLOCK_FREED);
	return true;
}

/*
 * Marks a block as freed, if one in this state starts at `address`. Call it before the real free: another thread may
 * be given the address at once.
 */
ALWAYS_INLINE bool table_take(uintptr_t address, enum block_state state, struct block *block)
{
	return likely(table_take_at(GRAIN_COARSE, address, state, block)) ||
	       table_take_at(GRAIN_FINE, address, state, block);
}

/* A leaf is its cells, then spare ones for the last block's extensions (as large as any page), then the marks. */
enum { LEAF_SPARE_BYTES = 64 << 10 };

ALWAYS_INLINE uint8_t *table_marks(enum grain grain, table_cell *leaf)
{
	return (uint8_t *)(leaf + (LEAF_SPAN >> grain_shift(grain))) + LEAF_SPARE_BYTES;
}

/* Decodes the cell that covers `address`, whatever its state. */
ALWAYS_INLINE struct block table_decode(enum grain grain, table_cell *leaf, uintptr_t address)
{
	size_t index = table_index(grain, address);
	uint32_t value = LOAD_RELAXED(&leaf[index]);

	return (struct block){ align_down(address, 1U << grain_shift(grain)) + (uintptr_t)(value & CELL_ODD) * 2,
			       cell_size(&leaf[index], value), value >> CELL_SITE_SHIFT, value & CELL_STATE,
			       table_marks(grain, leaf) + index };
}

ALWAYS_INLINE void table_prefetch(uintptr_t address)
{
	table_cell *leaf = table_leaf(GRAIN_COARSE, address);
	size_t index = table_index(GRAIN_COARSE, address);

	if (leaf) {
		__builtin_prefetch(leaf + index);
		__builtin_prefetch(table_marks(GRAIN_COARSE, leaf) + index, 1);
	}
}

/* As blocks_find() and blocks_find_around(). */
bool table_find(uintptr_t address, struct block *block);
bool table_find_around(uintptr_t address, size_t reach, struct block *block);

/* As blocks_take_displaced() and blocks_forget_all(). */
bool table_take_displaced(enum grain grain, uintptr_t address, size_t size, struct block *block);
void table_clear(void);

/* Changes the state and site of a live block that the caller owns. */
void table_amend(uintptr_t address, enum block_state state, context_id site);

/* As blocks_each_site(). */
size_t table_each_site(void (*visit)(context_id site, void *data), void *data);

/* Needs the world stopped, and pages_begin(). Blocks come in the order of their addresses, within each grain. */
void table_each(void (*visit)(struct block *block, void *data), void *data);
void table_clear_marks(void);
