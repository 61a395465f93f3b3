/*
 * The three things that every allocation function comes down to: allocate, release and resize. They are inlined into
 * the wrappers, where the function is a constant; all that is rare or optional is behind one test, in calls.c.
 */
#pragma once

#include "runtime/heap/request.h"
#include "runtime/record/bad_free.h"
#include "runtime/record/record.h"

/*
 * Enters a section. NULL if the thread's records are out of reach, because the call comes from within a wrapper (from
 * the allocator, or a signal handler) or for lack of memory. Such a call still keeps the table right, but takes no
 * stack and no blame.
 */
struct thread *calls_enter(uintptr_t sp);

/* Counts the release of a block that is out of the table; `self` may be NULL. */
void calls_count_release(struct thread *self, const struct block *block, const struct release *release);

void *calls_allocate_slowly(const struct request *request, const struct caller *caller);
/* With `flags` for dallocx. This and the next take their arguments in registers, so that the fast path can jump to
 * them. */
void calls_release_slowly(void *pointer, enum heap_function function, int flags, uintptr_t pc, uintptr_t sp,
			  uintptr_t fp);
/* Does what is due before the section ends, and frees the block unless it is NULL. */
void calls_finish_release(void *pointer, enum heap_function function, int flags);
void *calls_resize_slowly(const struct release *release, const struct request *request);

/* Whether a pointer is in guarded memory; then `size` is its block's, which has no slack. */
bool calls_find_guarded(const void *pointer, size_t *size);
size_t calls_usable_size(void *block);

void calls_clear_part(char *block, size_t offset, size_t end);
void calls_clear_slowly(struct thread *self, char *block, size_t offset, size_t size, bool is_zeroed);

/* Clears a block from `offset` on, with its slack: realloc keeps that, and the scan may read it. */
ALWAYS_INLINE void calls_clear(struct thread *self, char *block, size_t offset, const struct request *request)
{
	if (unlikely(request->size > LARGEST_SMALL_BLOCK || !LOAD_RELAXED(&heap.clears) || !request_is_plain(request) ||
		     offset)) {
		calls_clear_slowly(self, block, offset, request->size, request_is_zeroed(request));
		arch_clear_dead_frames();
	} else if (!request_is_zeroed(request)) {
		clear_small(block, heap_usable_size(block));
	}
}

/* Takes a new block, or NULL, on the books. */
ALWAYS_INLINE void *calls_adopt(struct thread *self, void *block, const struct request *request, context_id site)
{
	if (likely(block)) {
		calls_clear(self, block, 0, request);
		record_allocation(self, block, request->size, site, family_of(request->function));
	}
	return block;
}

/* Enters, unless the call needs the side stack. */
ALWAYS_INLINE bool calls_enter_quickly(struct thread *self, struct caller caller)
{
	return likely(self && !local.section && range_holds(self->roomy_stack, caller.sp)) && section_enter(caller.sp);
}

/* The same, unless the request's turn for a guard has come. */
ALWAYS_INLINE bool calls_enter_for_request(struct thread *self, struct caller caller)
{
	if (unlikely(!self || self->until_guard <= 1) || !calls_enter_quickly(self, caller))
		return false;
	self->until_guard--;
	return true;
}

ALWAYS_INLINE void *calls_allocate(struct request request, struct caller caller)
{
	struct thread *self = local.thread;

	if (!calls_enter_for_request(self, caller))
		return calls_allocate_slowly(&(struct request){ request.function, request.size, request.alignment,
								request.flags, request.error },
					     &(struct caller){ caller.pc, caller.sp, caller.fp });
	/* The site comes first, so that no deeper call leaves a copy of the new pointer on the stack. */
	context_id site = context_of_allocation(self, request.function, caller, request.size);
	void *block = calls_adopt(self, request_serve(&self->spares, &request), &request, site);

	section_leave();
	return block;
}

/* Every way out is a jump, so no registers are saved. The block is off the books before the allocator gets it. */
ALWAYS_INLINE void calls_release(void *pointer, enum heap_function function, int flags, struct caller caller)
{
	struct thread *self = local.thread;
	struct block block;

	if (!pointer)
		return;
	if (!calls_enter_quickly(self, caller))
		return calls_release_slowly(pointer, function, flags, caller.pc, caller.sp, caller.fp);
	/* The allocator is about to read the block's header; let that miss overlap with the table's. */
	__builtin_prefetch((char *)pointer - sizeof(size_t), 1);
	if (unlikely(!block_table_take((uintptr_t)pointer, family_of(function), &block))) {
		/* A signal that was put off meanwhile is raised at the end of the section that follows. */
		local.section = 0;
		return calls_release_slowly(pointer, function, flags, caller.pc, caller.sp, caller.fp);
	}
	if (LOAD_RELAXED(&heap.keeps_spares) && spares_put(&self->spares, pointer))
		pointer = NULL;
	if (unlikely(tree_is_own(block.site) && record_push(self, record_release_event(&block, function, caller.pc))) ||
	    unlikely(pointer && spares_need_tending(&self->spares)) || unlikely(!section_try_to_leave()))
		return calls_finish_release(pointer, function, flags);
	if (pointer)
		heap_release(pointer, function, flags);
}

/* For a block that is out of the table already. As in Valgrind, this is one free and one allocation. */
ALWAYS_INLINE void *calls_resize_at(struct thread *self, const struct block *old, const struct request *request,
				    context_id site, uintptr_t pc)
{
	size_t kept = request->size > old->size ? heap_kept_size((void *)old->address, old->size) : SIZE_MAX;

	self->resizing = (struct range){ old->address, old->address + old->size };
	void *block = request_serve_again(&self->spares, (void *)old->address, kept, request);

	if (likely(block) || !request->size)
		record_release(self, old, request->function, pc);
	else
		record_in_table(old->address, old->size, old->site, old->state);
	if (likely(block)) {
		/* What a shrinking block gives up may stay in its slack, and would come back when it grows. */
		if (request->size != old->size)
			calls_clear(self, block, kept == SIZE_MAX ? align_up(request->size, 8) : kept, request);
		record_allocation(self, block, request->size, site, BLOCK_MALLOC);
	}
	self->resizing.end = 0;
	return block;
}

ALWAYS_INLINE void *calls_resize(void *pointer, struct request request, struct caller caller)
{
	struct thread *self = local.thread;
	struct block old;

	if (!pointer)
		return calls_allocate(request, caller);
	if (calls_enter_for_request(self, caller)) {
		context_id site = context_of_allocation(self, request.function, caller, request.size);

		if (likely(block_table_take((uintptr_t)pointer, BLOCK_MALLOC, &old))) {
			void *block = calls_resize_at(self, &old, &request, site, caller.pc);

			section_leave();
			return block;
		}
		section_leave();
	}
	return calls_resize_slowly(
		&(struct release){ (uintptr_t)pointer, request.function, caller },
		&(struct request){ request.function, request.size, request.alignment, request.flags });
}
