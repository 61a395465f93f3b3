/*
 * What the runtime keeps for each thread. Nothing runs when a thread ends, so its last destructor can still allocate;
 * instead a new thread looks for a finished one and takes over its tree, ring and spares.
 */
#pragma once

#include "runtime/heap/clear.h"
#include "runtime/heap/spares.h"
#include "runtime/os/map.h"
#include "runtime/os/section.h"
#include "runtime/python/python.h"
#include "runtime/record/coroutines.h"
#include "runtime/record/counters.h"
#include "runtime/record/tree.h"
#include "runtime/unwind/predictor.h"

/* More stack than a wrapper uses, with the allocator, at its deepest. */
enum { ROOM_FOR_WRAPPERS = 16 << 10 };

/* Working space for a stack that the tree has no room for. */
struct folded_stack {
	uint16_t count;
	uint16_t seen[256]; /* by frame id: the position in `frames`, plus 1, of the last one with such an id */
	frame_id frames[WALK_LIMIT];
};

/* Only its owner touches it, inside a section, unless a field says otherwise or the world is stopped. */
struct thread {
	uint32_t generation;      /* the frames_generation that `walk` and `predictor` belong to */
	int64_t until_sample;     /* bytes */
	int64_t until_guard;      /* requests, counting the one that gets it; 0 sends the next to the slow path */
	struct range roomy_stack; /* the part of its own stack that has ROOM_FOR_WRAPPERS below it */
	uint64_t random;
	size_t largest;        /* of the blocks that it has allocated, if above LARGEST_SMALL_BLOCK */
	struct range resizing; /* a block that is out of the table while realloc works on it */
	struct map callers;    /* from predictor_call() to the site of unsampled blocks */
	uint64_t shortened_stacks, verified_stacks;
	struct annotations *annotations; /* what the program has said of this thread through the API, or NULL */
	char *side_stack;
	struct leftovers leftovers; /* on its own stack, when it last left that for a coroutine */
	bool opens_namespace;       /* it has called dlmopen, and the new libc has yet to appear */
	void *signal_stack;
	uint64_t signal_stack_owner; /* the value of facts.owners when it was last lent */
	struct map python_cache;     /* by digest: the ids of Python frames, and the sites of stacks that have them */
	struct tree tree;
	struct counters counters;
	struct trace_thread facts; /* these three are guarded by the lock */
	uintptr_t descriptor;
	struct thread *next;
	struct spares spares;
	struct ring ring;
	struct predictor predictor;
	struct python_frame python_frames[PYTHON_FRAME_LIMIT];
	struct walk walk;
	struct folded_stack folded;
};

/* Runs in each new thread, inside its first section. */
extern INTERNAL void (*thread_on_attach)(struct thread *self);

struct thread *thread_attach(void);

/* Call inside a section. NULL if there is no memory. */
ALWAYS_INLINE struct thread *thread_self(void)
{
	return likely(local.thread) ? local.thread : thread_attach();
}

/* The list only grows, at its front, so it can be followed without the lock. */
struct thread *thread_first(void);

/* No block of this process, or inherited by it, was ever larger. */
size_t thread_largest_block(void);

/* The size of all threads' spares. */
uint64_t thread_all_spares(void);

/* Once no more are kept: gives up the thread's own, and those of finished threads. Call inside a section. */
void thread_give_up_spares(struct thread *self);

void thread_read_name(struct thread *self);

void thread_restart_in_child(bool interrupts_wrapper);
