/* Follows pointers from block to block, and gives each block its kind. Needs the world stopped and faults caught. */
#pragma once

#include "runtime/scan/census.h"
#include "runtime/scan/queue.h"

/* What a pointer means depends on the phase. They run in this order. */
enum phase {
	PHASE_REACHABLE, /* from the roots, by start pointers; interior ones are put by */
	PHASE_POSSIBLE,  /* from those, by any pointer */
	PHASE_LEADERS,   /* among the lost, to find those that no other lost block points to */
	PHASE_INDIRECT,  /* from these, to count what hangs from each */
};

/* All zeros, with `holdings` set and the census taken, is ready. */
struct marker {
	struct census census;
	struct holdings *holdings;
	struct queue queue;
	struct vector doubts; /* blocks that only interior pointers have led to so far */
	struct map loader_sites;
	enum phase phase;
	holding_id holder; /* of the block that is being scanned; 0 for a root */
	uintptr_t leader;
	uintptr_t root_bias; /* for ROOT_GLOBAL, where each word is a root of its own */
	bool in_libc;        /* scanning libc's data, which holds its allocator's state */
};

/* Marks what a root's memory points to. Unreadable and untouched pages are skipped. */
void marker_add_root(struct marker *marker, struct trace_root root, struct range memory);

/* Keeps the block that holds `address`, if any, as if the root pointed to its start. */
void marker_keep(struct marker *marker, struct trace_root root, uintptr_t address);

/* After all roots, though the first may also come between them: each runs to its end. */
void marker_mark_reachable(struct marker *marker);
void marker_mark_possible(struct marker *marker);
void marker_mark_lost(struct marker *marker);

void marker_free(struct marker *marker);
