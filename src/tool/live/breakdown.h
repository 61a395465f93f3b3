/* Splits the resident set of a running process into its parts. The process notices nothing. */
#pragma once

#include "tool/trace/trace.h"

struct breakdown {
	bool is_known;              /* false if the kernel does not show the process's memory to this user */
	struct trace_memory memory; /* see breakdown_divide_heap() */
	GArray *resource_sums;      /* of struct trace_resource_sum */
	GArray *pinned_chunks;      /* of struct free_chunk, after an attach */
	bool copy_may_differ;       /* a copy of the process would lack some of its memory, or see it change */

	/* The rest is private: the resident memory that is the allocator's for certain, and that which may be. */
	uint64_t in_arenas, unassigned;
	uint64_t live;                                 /* an estimate */
	uint64_t live_in_large_blocks, free_in_arenas; /* if `knows_free` */
	bool is_glibc, has_older_blocks, knows_free;
};

/* `profile` is the live profile, as a trace. */
struct breakdown breakdown_read(int pid, const struct trace *profile);
void breakdown_clear(struct breakdown *breakdown);

/* Divides the allocator's memory into live and free: exactly with a snapshot's `occupancy`, by estimate with NULL. */
void breakdown_divide_heap(struct breakdown *breakdown, const struct trace_occupancy *occupancy);
