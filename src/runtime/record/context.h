/* Maps a wrapper's call stack to a site in the thread's calling-context tree. Call these inside a section. */
#pragma once

#include "runtime/record/thread.h"

void context_start(void);

context_id context_by_walking(struct thread *self, enum heap_function function, uintptr_t pc, uintptr_t sp,
			      uintptr_t fp);
context_id context_with_options(struct thread *self, enum heap_function function, uintptr_t pc, uintptr_t sp,
				uintptr_t fp, size_t size);
void context_catch_up(struct thread *self);

/* Leaves the caller's stack in the thread's walk. */
void context_walk(struct thread *self, struct caller caller);

/* The exact stack, whatever the options. */
ALWAYS_INLINE context_id context_of_stack(struct thread *self, enum heap_function function, struct caller caller)
{
	if (unlikely(self->generation != LOAD_RELAXED(&frames_generation)))
		context_catch_up(self);
	context_id site = predictor_find(&self->predictor, caller, function);

	return likely(site) ? site : context_by_walking(self, function, caller.pc, caller.sp, caller.fp);
}

ALWAYS_INLINE context_id context_of_allocation(struct thread *self, enum heap_function function, struct caller caller,
					       size_t size)
{
	if (unlikely(LOAD_RELAXED(&frames_are_not_enough)))
		return context_with_options(self, function, caller.pc, caller.sp, caller.fp, size);
	return context_of_stack(self, function, caller);
}

/* The stack of an interrupted instruction; its node is no site. */
context_id context_of_registers(struct thread *self, struct registers registers);

/* A site that has just the direct caller, from a predictor_call(). */
context_id context_of_call(struct thread *self, frame_id root, uint64_t call);
