/*
 * Reads glibc's heap from outside, for a process whose blocks are not all known. The process runs meanwhile, so the
 * results are estimates. `memory` is its /proc/PID/mem, which takes the right to trace it.
 */
#pragma once

#include "common/live_format.h"
#include "tool/live/areas.h"

struct free_chunk {
	uint64_t end, resident;
};

/*
 * Adds up the resident bytes of the free chunks in all arenas, without those in glibc's small caches. Those that lie
 * below a block are added to `pinned`, an array of struct free_chunk. It fails if the lists are too long.
 */
bool arenas_free_bytes(int memory, const struct live_heap *heap, const struct areas *areas, uint64_t *bytes,
		       GArray *pinned);

/* The usable size of the block whose chunk starts at an address, or 0; and where that block starts. */
uint64_t arenas_block_size(int memory, uint64_t chunk);
uint64_t arenas_block_address(uint64_t chunk);

/* The mapped and the resident size of some memory. */
struct extent {
	uint64_t size, resident;
};

/*
 * The large blocks, which glibc maps one by one, in a part of an area. The kernel joins them with the program's own
 * mappings, so each page may start one. Each page that does not is taken from `budget`, and the search ends after
 * 64 MiB of those in a row.
 */
struct extent arenas_mapped_blocks(int memory, const struct areas *areas, const struct area *area, uint64_t start,
				   uint64_t end, unsigned *budget);
