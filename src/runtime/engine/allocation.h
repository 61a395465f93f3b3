/*
 * The three things that every allocation function comes down to: allocate, release and resize. They are inlined into
 * the wrappers, where the function is a constant, and run inside the program's malloc: no locks, no system calls, errno
 * untouched. All that is rare or optional is behind one test, in allocation.c.
 */
#pragma once

#include "runtime/base/section.h"
#include "runtime/blocks/blocks.h"
#include "runtime/engine/bad_free.h"
#include "runtime/engine/drain.h"
#include "runtime/record/context.h"

void *engine_allocate_slowly(const struct request *request, const struct caller *caller);
/* `extra` is dallocx's flags, or a delete's release_hints(). */
void engine_release_slowly(void *pointer, enum heap_function function, uint64_t extra, struct caller caller);
/* A wrapper must tail-call this, which finds the wrapper's caller by itself. `self` is set if it is in its section. */
void engine_release_generally(void *pointer, enum heap_function function, uint64_t extra, struct thread *self);
/* Drains the ring and tidies the heap if due, and leaves the section. */
void engine_finish_release(void);
void *engine_resize_slowly(const struct release *release, const struct request *request);

/* Whether a pointer is in guarded memory or the built-in heap; then `size` is its block's, which has no slack. */
bool engine_find_own(const void *pointer, size_t *size);
size_t engine_usable_size(void *block);

ALWAYS_INLINE void engine_record(struct thread *self, struct event event)
{
	if (unlikely(ring_push(&self->ring, event) || event.size >= URGENT_SIZE)) {
		drain_own(self);
		arch_clear_dead_frames();
	}
}

/* The block may be NULL. */
ALWAYS_INLINE void engine_record_allocation(struct thread *self, void *block, size_t size, context_id site)
{
	if (likely(block && site != UNTRACKED_SITE))
		engine_record(self, (struct event){ (uintptr_t)block, size, site, EVENT_ALLOCATION });
}

ALWAYS_INLINE struct event engine_release_event(const struct block *block, enum heap_function function, uintptr_t pc)
{
	return (struct event){ block->address, block->size, block->site, EVENT_FREE, predictor_call(pc, function) };
}

ALWAYS_INLINE void engine_record_release(struct thread *self, const struct block *block, enum heap_function function,
					 uintptr_t pc)
{
	if (likely(tree_is_own(block->site)))
		engine_record(self, engine_release_event(block, function, pc));
}

ALWAYS_INLINE bool engine_enter_quickly(struct thread *self, struct caller caller)
{
	return likely(self && !local.section && range_holds(self->usable_stack, caller.sp)) && section_enter(caller.sp);
}

/* The same, unless the request may get a guard. */
ALWAYS_INLINE bool engine_enter_for_request(struct thread *self, struct caller caller)
{
	if (unlikely(!self || !blocks_next_is_plain(&self->blocks)) || !engine_enter_quickly(self, caller))
		return false;
	blocks_count_request(&self->blocks);
	return true;
}

ALWAYS_INLINE void *engine_allocate(struct request request, struct caller caller)
{
	struct thread *self = local.quick;

	if (!engine_enter_for_request(self, caller))
		return engine_allocate_slowly(&(struct request){ request.function, request.size, request.alignment,
								 request.flags, request.error },
					      &(struct caller){ caller.pc, caller.sp, caller.fp });
	/* The site comes first, so that no deeper call leaves a copy of the new pointer on the stack. */
	context_id site = context_of_allocation(self, request.function, caller, request.size);
	void *block = blocks_allocate_plain(&self->blocks, request, site);

	engine_record_allocation(self, block, request.size, site);
	section_leave();
	return block;
}

/* It must be all that its wrapper does. Every exit is a tail call, so it needs no frame. */
ALWAYS_INLINE void engine_release(void *pointer, enum heap_function function, uint64_t extra)
{
	struct thread *self = local.quick;
	struct block block;

	if (!pointer)
		return;
	if (unlikely(!self || local.section))
		return engine_release_generally(pointer, function, extra, NULL);
	section_enter((uintptr_t)__builtin_dwarf_cfa());
	if (unlikely(!blocks_release_quickly(&self->blocks, pointer, block_state_for(function), &block)))
		return engine_release_generally(pointer, function, extra, self);
	uintptr_t pc = machine_code_address((uintptr_t)__builtin_return_address(0));

	if (likely(tree_is_own(block.site)) &&
	    unlikely(ring_push(&self->ring, engine_release_event(&block, function, pc))))
		return engine_finish_release();
	if (unlikely(blocks_must_tidy(&self->blocks)) || unlikely(!section_try_to_leave()))
		return engine_finish_release();
}

/* As in Valgrind, a resize is one free and one allocation. */
ALWAYS_INLINE void *engine_resize(void *pointer, struct request request, struct caller caller)
{
	struct thread *self = local.quick;
	struct claim old;

	if (!pointer)
		return engine_allocate(request, caller);
	if (engine_enter_for_request(self, caller)) {
		context_id site = context_of_allocation(self, request.function, caller, request.size);

		blocks_note_resize(&self->blocks, pointer);
		if (likely(blocks_claim_plain(pointer, BLOCK_MALLOC, &old))) {
			void *block = blocks_resize_plain(&self->blocks, &old, &request, site);

			blocks_note_resize(&self->blocks, NULL);
			if (likely(block) || !request.size)
				engine_record_release(self, &old.block, request.function, caller.pc);
			engine_record_allocation(self, block, request.size, site);
			if (block != pointer)
				arch_clear_dead_frames();
			section_leave();
			return block;
		}
		blocks_note_resize(&self->blocks, NULL);
		section_leave();
	}
	return engine_resize_slowly(
		&(struct release){ (uintptr_t)pointer, request.function, caller },
		&(struct request){ request.function, request.size, request.alignment, request.flags });
}
