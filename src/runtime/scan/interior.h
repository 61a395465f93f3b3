/* Valgrind's four default heuristics: pointers into a block that are as good as a pointer to its start. */
#pragma once

#include "runtime/blocks/block.h"

/* Call while faults are caught. */
bool interior_counts_as_start(const struct block *block, uintptr_t pointer);
