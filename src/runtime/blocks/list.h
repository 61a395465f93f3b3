/* A vector of struct block, in the order of their addresses. */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/blocks/block.h"

/* Of two blocks at one address, the larger comes first. */
void block_list_sort(struct vector *list);

/* Out of that order, and into that of their sites. Blocks of one site keep theirs. */
void block_list_sort_by_site(struct vector *list);

/* The position of the last block that starts at or before `address`, or else 0. */
size_t block_list_position(const struct vector *list, uintptr_t address);
/* Where none overlap: the block that holds `address`, or else the first after it, or else NULL. */
const struct block *block_list_from(const struct vector *list, uintptr_t address);
