/* Follows the free lists of glibc's allocator from outside, for a process whose blocks are not all known. */
#pragma once

#include "common/live_format.h"
#include "tool/live/areas.h"

/*
 * Adds up the resident bytes of the free chunks in all arenas, without those in glibc's small caches. The process runs
 * meanwhile, so this is an estimate. It fails without the right to trace the process, or if the lists are too long.
 */
bool arenas_free_bytes(int pid, const struct live_heap *heap, const struct areas *areas, uint64_t *bytes);
