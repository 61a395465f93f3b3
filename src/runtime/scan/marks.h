/* The blocks' marks, and the steps of marking that the marker shares with the scanner and the later phases. */
#pragma once

#include "runtime/scan/marker.h"

enum mark {
	UNREACHED,
	INTERIOR_ONLY, /* an interior pointer leads to it */
	COUNTED,       /* reachable, possible or definite */
	LEADER,        /* lost, and no lost block is known to point to it */
	FOLLOWER,
	COUNTED_FOLLOWER,
};

/* Has the scanner read the block. */
static inline void marker_enqueue(struct marker *marker, const struct block *block, retention_id node)
{
	size_t size = blocks_scanned_size(block);

	if (size >= sizeof(uintptr_t))
		queue_add(&marker->queue,
			  (struct queued_block){ block->address, (uint32_t)smaller(size, UINT32_MAX), node });
}

/* Marks a block, counts it under the current holder, and queues it. */
void marker_count(struct marker *marker, const struct block *block, enum leak_kind kind, enum mark mark);

/* Takes the oldest candidate off the ring, and marks the block that it points to as the phase requires. */
void marker_follow_candidate(struct marker *marker);

/* How many of the process's own blocks are neither reachable nor possibly lost so far. */
uint64_t marker_uncounted(const struct marker *marker);
