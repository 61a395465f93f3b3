/*
 * Finds the mappings that no pointer leads into. For the heap's blocks every mapping is a root, so this is a scan of
 * its own, in which a mapping is treated like a block. Needs the world stopped and faults caught.
 */
#pragma once

#include "runtime/resources/origin.h"
#include "runtime/scan/roots.h"

struct lost_mapping {
	uintptr_t address; /* of its lowest part */
	uint64_t bytes;    /* of all its parts */
	struct origin origin;
};

/*
 * Call after leak_check(). Adds to `lost`, by ascending address. If `blocks` has reachable nodes, it also adds a
 * trace_held_mapping to `held` for each path to the other mappings, and its root to `blocks`.
 */
void lost_mappings_find(const struct snapshot *own, struct retention *blocks, struct vector *lost, struct vector *held);
