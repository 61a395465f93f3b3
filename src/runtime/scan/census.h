/* The live blocks as the scan sees them: counted, and searchable by any address inside. The world must be stopped. */
#pragma once

#include "runtime/os/memory.h"
#include "runtime/record/block_table.h"

/* The table is searched this far back for a block's start; larger blocks are listed apart. */
enum { CENSUS_REACH = 256 };

struct census {
	struct range span; /* no block lies outside */
	uint64_t own_blocks, untracked_blocks;
	struct vector large; /* of struct block, by address */
};

void census_take(struct census *census);
void census_free(struct census *census);

/* The block that holds an address. */
bool census_find(const struct census *census, uintptr_t address, struct block *block);

void census_each(void (*visit)(struct block *block, void *data), void *data);
