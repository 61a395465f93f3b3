/*
 * What the runtime keeps for each thread. Nothing runs when a thread ends, so its last destructor can still allocate;
 * instead a new thread looks for a finished one and takes over its tree, ring and heap.
 */
#pragma once

#include "runtime/base/map.h"
#include "runtime/blocks/blocks.h"
#include "runtime/frameworks/test_case.h"
#include "runtime/record/counters.h"
#include "runtime/record/dead_stack.h"
#include "runtime/record/interleave.h"
#include "runtime/record/tree.h"
#include "runtime/unwind/predictor.h"

/* More stack than a wrapper uses, with the allocator, at its deepest. */
enum { ROOM_FOR_WRAPPERS = 16 << 10, SIDE_STACK_SIZE = 256 << 10 };

/* Working space for a stack that the tree has no room for. */
struct folded_stack {
	uint16_t count;
	uint16_t seen[256]; /* by frame id: the position in `frames`, plus 1, of the last one with such an id */
	frame_id frames[WALK_LIMIT];
};

/* Only its owner touches it, inside a section, unless a field says otherwise or the world is stopped. */
struct thread {
	uint32_t generation;       /* the frames_generation that `walk` and `predictor` belong to */
	int64_t until_sample;      /* bytes */
	struct range usable_stack; /* the part of its own stack that has ROOM_FOR_WRAPPERS below it */
	struct blocks_thread blocks;
	uint64_t random;
	struct map callers; /* from predictor_call() to the site of unsampled blocks */
	uint64_t shortened_stacks, verified_stacks;
	struct annotations *annotations; /* what the program has set for this thread through the API, or NULL */
	struct tracker *tracker;         /* private to engine/tracking.c */
	char *side_stack;
	struct dead_stack dead_stack; /* on its own stack, when it last switched to a coroutine */
	bool opens_namespace;         /* it has called dlmopen, and the new libc has yet to appear */
	void *signal_stack;
	uint64_t signal_stack_owner;  /* the value of facts.owners when it was last installed */
	const struct test_case *test; /* the current one at `generation`, or NULL */
	struct map test_roots;        /* private to test_roots.c */
	struct tree tree;
	struct counters counters;
	struct trace_thread facts; /* these three are guarded by the lock */
	uintptr_t descriptor;
	struct thread *next;
	struct ring ring;
	struct predictor predictor;
	struct walk walk;
	struct folded_stack folded;
	struct interleaver python;
};

/* Hold the lock for these two. The record of a thread that has finished, or NULL. */
struct thread *thread_find_finished(void);
/* Makes that record, or with NULL a new one, the calling thread's. NULL if there is no memory. */
struct thread *thread_take_over(struct thread *finished);
/* Then, without the lock: sets up what depends on the thread's stack and name. */
void thread_finish_setup(struct thread *self);

/* Set while every call has to be looked at, as by `explain`. */
extern INTERNAL _Atomic bool thread_avoids_fast_paths;
/* A thread calls it after that or its `opens_namespace` has changed. */
void thread_update_fast_paths(struct thread *self);

/* The list only grows, at its front, so it can be followed without the lock. */
struct thread *thread_first(void);

/* No native block of this process, or inherited by it, was ever larger. */
size_t thread_largest_block(void);

/* The size of all threads' caches. */
uint64_t thread_all_cached_bytes(void);

/* After blocks_stop_caching(): empties the thread's own cache, and those of finished threads. Call inside a section. */
void thread_empty_caches(struct thread *self);

void thread_read_name(struct thread *self);

/* After a detach, once no wrapper is admitted: returns the memory of all records, which stay readable as zeros. */
void thread_forget_all(void);

void thread_restart_in_child(void);
/* In a forked child: the annotations that the forking thread had, or NULL. */
struct annotations *thread_annotations_before_fork(void);
