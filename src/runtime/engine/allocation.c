#include "runtime/engine/allocation.h"

#include "runtime/base/lifecycle.h"
#include "runtime/base/process.h"
#include "runtime/engine/bad_sizes.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/guard_errors.h"
#include "runtime/engine/injection.h"
#include "runtime/engine/namespaces.h"
#include "runtime/engine/side_stack.h"
#include "runtime/engine/signals.h"
#include "runtime/explain/explain.h"
#include "runtime/explain/stepping.h"

#include <errno.h>
#include <unistd.h>

/*
 * A wrapper's arguments, for the slow path on the side stack. Without `self` it comes from within a wrapper: the
 * blocks' records are still kept right, but no stack is taken and no error reported.
 */
struct call {
	struct thread *self;
	const struct request *request;
	const struct release *release; /* for an allocation, only its caller */
	void *block;
};

enum outcome {
	CLAIMED,
	UNKNOWN, /* nothing is known of the pointer: the allocator decides */
	REFUSED, /* the allocator must not see it */
};

static struct blocks_thread *blocks_of(struct thread *self)
{
	return self ? &self->blocks : NULL;
}

ALWAYS_INLINE context_id site_of(const struct call *call)
{
	if (!call->self)
		return UNTRACKED_SITE;
	if (unlikely(call->self->opens_namespace))
		namespaces_adopt(call->self);
	context_id site =
		context_of_allocation(call->self, call->request->function, call->release->caller, call->request->size);

	if (unlikely(settings.check_sizes))
		bad_sizes_check(call->self, call->request, site, call->release->address);
	return site;
}

struct explained {
	void (*function)(void *call);
	struct call *call;
	bool steps;
};

static void explain(void *data)
{
	struct explained *explained = data;
	struct call call = *explained->call;
	struct release release = *call.release;
	struct explained_call seen;

	call.release = &release;
	explain_before_call(&seen, call.self, call.request ? call.request->function : release.function, &release.caller,
			    release.address);
	explained->function(&call);
	explained->steps = explain_after_call(&seen, call.block, call.request ? call.request->size : 0);
	explained->call->block = call.block;
}

static NOINLINE void run_explained(void (*function)(void *call), struct call *call)
{
	struct explained explained = { function, call };

	side_stack_call_apart(call->self, explain, &explained);
	section_leave();
	if (explained.steps)
		stepping_start();
}

/* Ends the call, and leaves no copy of its result on the stack. */
ALWAYS_INLINE void *run(void (*function)(void *call), struct call *call)
{
	if (unlikely(explain_is_on) && call->self) {
		run_explained(function, call);
	} else {
		side_stack_call(call->self, function, call);
		if (call->self)
			section_leave();
	}
	void *block = call->block;

	*(void *volatile *)&call->block = NULL;
	return block;
}

static void finish_allocation(const struct call *call, context_id site)
{
	/* A fault on the guard page needs a stack for its handler. */
	if (call->self && call->block && blocks_may_be_guarded((uintptr_t)call->block))
		signals_lend_stack(call->self);
	if (unlikely(settings.check_sizes) && call->self && call->block &&
	    heap_function_family(call->request->function) != FAMILY_MALLOC)
		bad_sizes_note_alignment((uintptr_t)call->block, call->request->alignment);
	engine_record_allocation(call->self, call->block, call->request->size, site);
}

ALWAYS_INLINE bool is_made_to_fail(const struct call *call, context_id site)
{
	return unlikely(LOAD_RELAXED(&injection_sees_allocations)) && call->self &&
	       injection_fails_allocation(call->self, site, call->request, call->release->address);
}

static void allocate(void *data)
{
	struct call *call = data;
	context_id site = site_of(call);

	if (is_made_to_fail(call, site))
		return;
	call->block = blocks_allocate(blocks_of(call->self), call->request, site);
	finish_allocation(call, site);
}

void *engine_allocate_slowly(const struct request *request, const struct caller *caller)
{
	if (unlikely(LOAD_RELAXED(&injection_sees_allocations)) && !local.section && injection_is_over())
		_exit(0);
	return run(allocate,
		   &(struct call){ engine_enter(caller->sp), request, &(struct release){ .caller = *caller } });
}

/* Claims the block that is being released, and reports whatever is wrong with that. */
static enum outcome claim_block(struct thread *self, const struct release *release, struct claim *claim)
{
	if (!blocks_claim(release->address, claim)) {
		if (self && claim->is_guarded)
			guard_errors_refuse_release(self, release, &claim->history);
		return claim->is_guarded || (self && bad_free_check_address(self, release)) ||
				       blocks_is_builtin(release->address)
			       ? REFUSED
			       : UNKNOWN;
	}
	if (self && claim->is_guarded)
		guard_errors_check_padding(self, release, claim);
	if (self && claim->family != heap_function_family(release->function))
		bad_free_check_family(self, release, claim);
	else if (self && (claim->is_guarded || settings.check_sizes) && claim->family != FAMILY_MALLOC)
		bad_free_check_hints(self, release, claim);
	if (claim->block.state == BLOCK_WATCHED)
		frames_unload((const void *)release->address);
	return CLAIMED;
}

/* Only a guarded block has room to remember where it was freed. */
static context_id site_of_release(struct thread *self, const struct release *release, const struct claim *claim)
{
	return self && claim->is_guarded ? context_of_passing_stack(self, release->function, release->caller) : 0;
}

static void count_release(struct thread *self, const struct release *release, const struct block *block)
{
	if (self)
		engine_record_release(self, block, release->function, release->caller.pc);
	else if (tree_is_own(block->site))
		counters_note_nested_free(block->size);
}

static void release_block(void *data)
{
	const struct call *call = data;
	const struct release *release = call->release;
	struct claim claim;
	enum outcome outcome = claim_block(call->self, release, &claim);

	if (outcome == UNKNOWN)
		blocks_give_back((void *)release->address, release->function, (int)release->extra);
	if (outcome != CLAIMED)
		return;
	count_release(call->self, release, &claim.block);
	blocks_release(blocks_of(call->self), &claim, release->function, (int)release->extra,
		       site_of_release(call->self, release, &claim));
}

void engine_release_slowly(void *pointer, enum heap_function function, uint64_t extra, struct caller caller)
{
	run(release_block,
	    &(struct call){ engine_enter(caller.sp),
			    .release = &(struct release){ (uintptr_t)pointer, function, caller, extra } });
}

void engine_release_generally(void *pointer, enum heap_function function, uint64_t extra, struct thread *self)
{
	struct caller caller = THIS_CALLER();
	struct claim claim;

	if (!self || !range_holds(self->usable_stack, caller.sp) ||
	    !blocks_claim_plain(pointer, block_state_for(function), &claim))
		return (void)run(
			release_block,
			&(struct call){ self ? self : engine_enter(caller.sp),
					.release = &(struct release){ (uintptr_t)pointer, function, caller, extra } });
	engine_record_release(self, &claim.block, function, caller.pc);
	pointer = blocks_release_plain(&self->blocks, &claim, function);
	section_leave();
	if (pointer)
		blocks_give_back(pointer, function, (int)extra);
}

static void finish_release(void *data)
{
	struct thread *self = data;

	drain_own(self);
	if (blocks_must_tidy(&self->blocks))
		blocks_tidy(&self->blocks);
}

void engine_finish_release(void)
{
	if (local.section)
		side_stack_call(local.thread, finish_release, local.thread);
	section_leave();
}

static void resize(void *data)
{
	struct call *call = data;
	const struct release *release = call->release;
	context_id site = site_of(call);
	struct claim claim;

	if (is_made_to_fail(call, site))
		return;
	if (call->self)
		blocks_note_resize(&call->self->blocks, (const void *)release->address);
	enum outcome outcome = claim_block(call->self, release, &claim);

	if (outcome == REFUSED)
		errno = ENOMEM;
	else if (outcome == UNKNOWN)
		call->block = blocks_resize_unknown((void *)release->address, call->request, site);
	else
		call->block = blocks_resize(blocks_of(call->self), &claim, call->request, site,
					    site_of_release(call->self, release, &claim));
	if (call->self)
		blocks_note_resize(&call->self->blocks, NULL);
	if (outcome == CLAIMED && (call->block || !call->request->size))
		count_release(call->self, release, &claim.block);
	finish_allocation(call, site);
}

void *engine_resize_slowly(const struct release *release, const struct request *request)
{
	return run(resize, &(struct call){ engine_enter(release->caller.sp), request, release });
}

bool engine_find_own(const void *pointer, size_t *size)
{
	struct block_history guarded;

	if (blocks_builtin_size((uintptr_t)pointer, size))
		return true;
	if (!blocks_may_be_guarded((uintptr_t)pointer))
		return false;
	bool entered = SECTION_ENTER(), found = blocks_find_guarded((uintptr_t)pointer, &guarded);

	if (entered)
		section_leave();
	*size = found && guarded.address == (uintptr_t)pointer ? guarded.size : 0;
	return found;
}

size_t engine_usable_size(void *block)
{
	size_t size = 0;

	lifecycle_start_if_needed();
	if (engine_find_own(block, &size))
		return size;
	allocator_note_slack_is_used();
	return blocks_usable_size(block);
}
