/* Maps a wrapper's call stack to a site in the thread's calling-context tree. Call these inside a section. */
#pragma once

#include "runtime/frameworks/frameworks.h"
#include "runtime/record/keep.h"
#include "runtime/record/labels.h"
#include "runtime/record/pause.h"
#include "runtime/record/thread.h"

void context_start(void);

context_id context_by_walking(struct thread *self, enum heap_function function, uintptr_t pc, uintptr_t sp,
			      uintptr_t fp);
context_id context_with_options(struct thread *self, enum heap_function function, uintptr_t pc, uintptr_t sp,
				uintptr_t fp, size_t size);
void context_catch_up(struct thread *self);
/* For a thread that a signal handler has taken out of a section by longjmp: its tree and walk may be half changed. */
void context_start_over(struct thread *self);

/* Leaves the caller's stack in the thread's walk. */
void context_walk(struct thread *self, struct caller caller);

/* The exact stack, whatever the options, for a block's record. */
ALWAYS_INLINE context_id context_of_passing_stack(struct thread *self, enum heap_function function,
						  struct caller caller)
{
	if (unlikely(self->generation != LOAD_RELAXED(&frames_generation)))
		context_catch_up(self);
	context_id site = predictor_find(&self->predictor, caller, function);

	return likely(site) ? site : context_by_walking(self, function, caller.pc, caller.sp, caller.fp);
}

ALWAYS_INLINE void context_poll_frameworks(void)
{
	if (unlikely(LOAD_RELAXED(&frameworks_are_polled)))
		frameworks_poll();
}

/* As context_of_passing_stack(), to be stored anywhere. */
ALWAYS_INLINE context_id context_of_stack(struct thread *self, enum heap_function function, struct caller caller)
{
	context_poll_frameworks();
	return keep_site(context_of_passing_stack(self, function, caller));
}

/* The common case when sampling, or else 0. Without sampling, `until_sample` stays 0. */
ALWAYS_INLINE context_id context_if_unsampled(struct thread *self, uint64_t call, size_t size)
{
	bool is_plain = size - 1 < (uint64_t)self->until_sample && !LOAD_RELAXED(&pause_is_in_use) &&
			!LOAD_RELAXED(&labels_are_in_use) && self->generation == LOAD_RELAXED(&frames_generation);
	context_id site = is_plain ? (context_id)map_get(&self->callers, call) : 0;

	if (site)
		self->until_sample -= (int64_t)size;
	return site;
}

/* For a block's record. */
ALWAYS_INLINE context_id context_of_allocation(struct thread *self, enum heap_function function, struct caller caller,
					       size_t size)
{
	if (likely(!LOAD_RELAXED(&frames_are_not_enough)))
		return context_of_passing_stack(self, function, caller);
	context_id site = context_if_unsampled(self, predictor_call(caller.pc, function), size);

	return site ? site : context_with_options(self, function, caller.pc, caller.sp, caller.fp, size);
}

/* As context_of_stack(), with Python's frames. It is never sampled. */
context_id context_of_resource(struct thread *self, enum heap_function function, struct caller caller);

/* The stack of an interrupted instruction; its node is no site. */
context_id context_of_registers(struct thread *self, struct registers registers);

/* A site that has just the direct caller, from a predictor_call(). */
context_id context_of_call(struct thread *self, frame_id root, uint64_t call);
