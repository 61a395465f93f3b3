/* The live blocks as the scan sees them: counted, and searchable by any address inside. The world must be stopped. */
#pragma once

#include "runtime/os/memory.h"
#include "runtime/record/block_table.h"

/* The table is searched this far back for a block's start; larger blocks are listed apart. */
enum { CENSUS_REACH = 256, HINT_SHIFT = 11, HINT_LIMIT = 1 << 16 };

/* The address space is cut into districts, and a bit says whether any that shares its number has a block. */
enum { DISTRICT_SHIFT = 16, DISTRICTS = 1 << 15 };

struct census {
	struct range span; /* no block lies outside */
	uint64_t own_blocks, untracked_blocks;
	bool may_have_empty_arrays;
	struct vector large; /* of struct block, by address */
	/* By address, the position in `large` that was found last: arenas draw many pointers into few blocks. */
	uint32_t *hints;
	size_t hint_mask;
	uint64_t inhabited[DISTRICTS / 64];
};

/* Fills in a census that is all zeros. */
void census_take(struct census *census);
void census_free(struct census *census);

/* Counts a block that is not in the table. census_may_find() then knows of it, though census_find() does not. */
void census_admit(struct census *census, const struct block *block);

/* Whether a block could be what new T[0] allocates. A program's own operator new[] arrives as something else. */
bool census_may_be_empty_array(const struct block *block);

/* Quickly rules out most addresses that are in no block. */
ALWAYS_INLINE bool census_may_find(const struct census *census, uintptr_t address)
{
	size_t district = (address >> DISTRICT_SHIFT) % DISTRICTS;

	return census->inhabited[district / 64] >> district % 64 & 1;
}

bool census_search(const struct census *census, uintptr_t address, struct block *block);

/* The block that holds an address. */
ALWAYS_INLINE bool census_find(const struct census *census, uintptr_t address, struct block *block)
{
	table_cell *leaf = block_table_leaf(GRAIN_COARSE, address);
	const struct block *hinted = census->hints ? (const struct block *)census->large.items +
							     census->hints[address >> HINT_SHIFT & census->hint_mask]
						   : NULL;

	if (hinted && address - hinted->address < hinted->size) {
		*block = *hinted;
		return true;
	}
	if (leaf) {
		*block = block_table_decode(GRAIN_COARSE, leaf, address);
		if (block->state & BLOCK_LIVE && block->state != BLOCK_SPECIAL && block->address == address)
			return true;
	}
	struct block found;

	/* A copy, so that the caller's block can stay in registers. */
	return census_search(census, address, &found) && (*block = found, true);
}

void census_each(void (*visit)(struct block *block, void *data), void *data);
