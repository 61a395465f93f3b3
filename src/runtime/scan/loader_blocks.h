/* The blocks of the dynamic loader and of an allocator library, which are never leaks. */
#pragma once

#include "runtime/scan/marker.h"

bool loader_blocks_include(struct marker *marker, const struct block *block);

/* Counts them as reachable. Call it after marker_mark_reachable(). */
void loader_blocks_keep(struct marker *marker);
