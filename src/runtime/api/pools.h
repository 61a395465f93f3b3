/* The blocks that the program's own allocators declare. */
#pragma once

#include "runtime/os/memory.h"

/* Adds a struct block for each that the scan is to judge. The world must be stopped. */
void pools_list_blocks(struct vector *blocks);
