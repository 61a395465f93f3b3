/* The live blocks, each with the name that it has in every run. Hold the lock: a listed block is then not freed. */
#pragma once

#include "common/explain_format.h"
#include "runtime/blocks/block.h"

/* Lists a new block. */
struct block_name serials_add(const struct block *block);
/* Returns its serial, or 0 if it is not listed. */
uint64_t serials_remove(uintptr_t address);
void serials_put_back(uintptr_t address, uint64_t serial);
/* The serial is 0 if it is not listed. */
struct block_name serials_name_of(const struct block *block);

void serials_each(void (*visit)(const struct block *block, void *data), void *data);
