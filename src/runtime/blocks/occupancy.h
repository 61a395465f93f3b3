/* How the live blocks occupy the allocator's pages, and which of them keep free memory from being returned. */
#pragma once

#include "common/trace_format.h"
#include "runtime/base/memory.h"

/* All zeros is empty. */
struct occupancy {
	struct trace_occupancy totals;
	struct vector pins; /* of struct trace_pin; a site may be one that has yet to be kept */
};

/*
 * Needs the world stopped, pages_begin() and faults caught. It takes no lock of the allocator's. Unless it
 * `knows_all_blocks`, the room between two blocks may hold others.
 */
void occupancy_measure(struct occupancy *occupancy, bool knows_all_blocks);
