/*
 * Which parts of a thread's stacks are live. Besides its own, it may be running on a signal stack or a coroutine's, and
 * any of these may lie in a block, a mapping or a global, where the dead part must not count either.
 */
#pragma once

#include "runtime/scan/marker.h"
#include "runtime/scan/roots.h"

enum { MAX_STACK_SEGMENTS = 4 };

struct thread_stacks {
	int tid;
	struct snapshot point;
	struct range live[MAX_STACK_SEGMENTS + 1];
	size_t live_count;
	uintptr_t signal_stack; /* the kernel holds this address for the program */
};

/* Before any root is marked: finds the live parts, and tells the marker of the dead ones. */
void stacks_find_live(struct marker *marker, uintptr_t descriptor, const struct snapshot *point,
		      struct thread_stacks *stacks);
/* Marks what the live parts and the registers point to. */
void stacks_mark(struct marker *marker, const struct thread_stacks *stacks);
