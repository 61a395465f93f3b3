/* The list of memory that holds only stale data, such as the unused parts of stacks. Its items are struct block. */
#pragma once

#include "runtime/blocks/list.h"

void dead_memory_add(struct vector *list, struct range memory);

/* Sorts the ranges, and joins those that overlap. Call it after the last has been added. */
void dead_memory_arrange(struct vector *list);
