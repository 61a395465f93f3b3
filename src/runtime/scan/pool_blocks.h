/*
 * The blocks of the program's own pools, as the scan sees them. They lie inside heap blocks, mappings or globals, so
 * they are kept apart from the block table.
 */
#pragma once

#include "runtime/base/memory.h"

#include <stdint.h>

/* All zeros is an empty set. */
struct pool_blocks {
	struct vector list; /* of struct block */
	uint8_t *marks;
};

/* Once the list is filled: sorts it, and leaves out each block that holds blocks of another pool. */
void pool_blocks_arrange(struct pool_blocks *pools);
void pool_blocks_free(struct pool_blocks *pools);
