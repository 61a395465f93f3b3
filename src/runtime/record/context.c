#include "runtime/record/context.h"

#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/base/random.h"
#include "runtime/record/interleave.h"
#include "runtime/record/keep.h"
#include "runtime/record/labels.h"
#include "runtime/record/pause.h"
#include "runtime/record/test_roots.h"
#include "runtime/record/verify.h"
#include "runtime/unwind/libunwind.h"
#include "runtime/unwind/step.h"

#include <string.h>

void context_start(void)
{
	keep_is_for_all = settings.live || settings.events || options_need_profile(&settings);
	frames_are_not_enough = settings.sample || settings.verify_stacks;
}

void context_catch_up(struct thread *self)
{
	self->generation = LOAD_ACQUIRE(&frames_generation);
	self->test = test_case_current();
	predictor_forget(&self->predictor);
	walk_forget(&self->walk);
	self->walk.depth = 0;
	map_free(&self->callers);
}

/* The old nodes stay for the blocks that have them, and no sweep finds them. */
void context_start_over(struct thread *self)
{
	self->tree = (struct tree){ .owner = self->tree.owner, .until_sweep = INT64_MAX };
	self->callers = self->test_roots = (struct map){ 0 };
	self->walk.depth = 0;
	self->predictor.used = 1;
	context_catch_up(self);
}

/* Descends from the deepest step that the stack shares with the one before. Gives 0 if there is no room. */
static context_id place_whole(struct thread *self, bool *placed)
{
	struct walk *walk = &self->walk;
	context_id node = walk->shared ? walk->steps[walk->shared - 1].context : 0;

	*placed = node || !walk->shared || !walk->steps[walk->shared - 1].frame;
	if (walk->cut && !walk->shared)
		*placed = (node = test_roots_child(self, 0, OMITTED_FRAME, ROOM_FOR_CALLERS));
	for (struct step *step = walk->steps + walk->shared; *placed && step < walk->steps + walk->depth; step++)
		if (likely(step->frame))
			*placed = (node = step->context =
					   test_roots_child(self, node, step->frame, ROOM_FOR_WHOLE_STACKS));
	return test_roots_end(self, node);
}

/* Leaves the stack's frames in `self->folded`, outermost first and each once. Returns whether none was left out. */
static bool fold(struct thread *self)
{
	struct folded_stack *folded = &self->folded;
	const struct step *end = self->walk.steps + self->walk.depth;
	bool is_whole = true;

	folded->count = 0;
	memset(folded->seen, 0, sizeof folded->seen);
	for (const struct step *step = self->walk.steps; step < end; step++) {
		uint16_t *position = &folded->seen[step->frame % COUNT_OF(folded->seen)];
		/* The direct caller stays innermost, even if it has come before. */
		bool is_repeat = *position && folded->frames[*position - 1] == step->frame && step + 1 < end;

		is_whole &= !is_repeat;
		if (step->frame && !is_repeat) {
			folded->frames[folded->count++] = step->frame;
			*position = folded->count;
		}
	}
	return is_whole;
}

/* Places the folded stack's innermost `count` frames, and then `last` unless it is 0. */
static context_id place_folded(struct thread *self, size_t count, bool is_cut, frame_id last, enum tree_room room)
{
	const frame_id *end = self->folded.frames + self->folded.count;
	context_id node = is_cut ? test_roots_child(self, 0, OMITTED_FRAME, ROOM_FOR_CALLERS) : 0;
	bool has_room = node || !is_cut;

	for (const frame_id *frame = end - count; has_room && frame < end; frame++)
		has_room = (node = test_roots_child(self, node, *frame, room));
	node = test_roots_end(self, node);
	return has_room && last ? test_roots_child(self, node, last, room) : node;
}

static context_id or_untracked(context_id node)
{
	if (!node)
		process_give_up("the program has more threads and calling contexts than leaktrace can number");
	return node ? node : UNTRACKED_SITE;
}

/*
 * It is recursion that fills a tree, so repeated frames go first. Every function stays, and suppressions go on
 * matching. When that room is spent too, only the direct caller is kept.
 */
static NOINLINE context_id place_in_full_tree(struct thread *self, frame_id last)
{
	bool is_whole = fold(self);
	context_id node =
		place_folded(self, self->folded.count, !is_whole || self->walk.cut, last, ROOM_FOR_FOLDED_STACKS);

	self->shortened_stacks += !is_whole || !node;
	return or_untracked(node ? node
				 : place_folded(self, smaller(self->folded.count, 1), true, last, ROOM_FOR_CALLERS));
}

static context_id place(struct thread *self, frame_id last, bool *whole)
{
	context_id node = place_whole(self, whole);

	if (*whole && last)
		*whole = (node = test_roots_child(self, node, last, ROOM_FOR_WHOLE_STACKS));
	return likely(*whole) ? node : place_in_full_tree(self, last);
}

ALWAYS_INLINE void take_stack(struct thread *self, struct caller caller, bool needs_sp)
{
	if (likely(settings.unwinder == UNWINDER_FAST) || !libunwind_walk_from_caller(&self->walk, caller, needs_sp))
		walk_from_caller(&self->walk, caller);
}

ALWAYS_INLINE void notice_test_in_walk(struct thread *self)
{
	if (likely(!LOAD_RELAXED(&frameworks_need_stacks)) || !frameworks_see_stack(&self->walk))
		return;
	/* The next stack catches up with the rest. */
	self->test = test_case_current();
	self->walk.shared = 0;
}

context_id context_by_walking(struct thread *self, enum heap_function function, uintptr_t pc, uintptr_t sp,
			      uintptr_t fp)
{
	ASSERT_IN_SECTION();
	bool whole;

	take_stack(self, (struct caller){ pc, sp, fp }, false);
	notice_test_in_walk(self);
	context_id site = place(self, FUNCTION_FRAMES + function, &whole);

	if (whole)
		predictor_learn(&self->predictor, &self->walk, function, site, LOAD_RELAXED(&self->ring.head));
	return site;
}

void context_walk(struct thread *self, struct caller caller)
{
	bool whole;

	take_stack(self, caller, true);
	place_whole(self, &whole);
}

context_id context_of_registers(struct thread *self, struct registers registers)
{
	ASSERT_IN_SECTION();
	bool whole;

	context_poll_frameworks();
	if (self->generation != LOAD_RELAXED(&frames_generation))
		context_catch_up(self);
	if (settings.unwinder == UNWINDER_FAST || !libunwind_walk_from_registers(&self->walk, &registers))
		walk_from_registers(&self->walk, registers);
	notice_test_in_walk(self);
	context_id node = place(self, 0, &whole);

	return node == UNTRACKED_SITE ? 0 : keep_site(node);
}

context_id context_of_call(struct thread *self, frame_id root, uint64_t call)
{
	ASSERT_IN_SECTION();
	frame_id frames[] = { root, frames_rule(call >> 8)->frame, FUNCTION_FRAMES + (uint8_t)call };
	context_id node = 0;

	for (size_t i = 0; i < COUNT_OF(frames) && (node || !i); i++) {
		if (i + 1 == COUNT_OF(frames))
			node = test_roots_end(self, node);
		node = test_roots_child(self, node, frames[i] ? frames[i] : GENERATED_FRAME, ROOM_FOR_CALLERS);
	}
	return keep_site(or_untracked(node));
}

static context_id context_of_unsampled(struct thread *self, uint64_t call)
{
	if (unlikely(self->generation != LOAD_RELAXED(&frames_generation)))
		context_catch_up(self);
	context_id site = (context_id)map_get(&self->callers, call);

	if (unlikely(!site)) {
		site = context_of_call(self, UNSAMPLED_FRAME, call);
		/* The fast path, which finds it there, does not poll. */
		if (!LOAD_RELAXED(&frameworks_are_polled))
			map_put(&self->callers, call, site);
	}
	return site;
}

ALWAYS_INLINE context_id context_of_chosen(struct thread *self, enum heap_function function, uintptr_t pc, uintptr_t sp,
					   uintptr_t fp)
{
	uint64_t shortened = self->shortened_stacks;
	context_id site = context_of_passing_stack(self, function, (struct caller){ pc, sp, fp });

	if (settings.sample)
		self->until_sample = (int64_t)random_exponential(&self->random, (double)settings.sample);
	if (settings.verify_stacks && site != UNTRACKED_SITE && shortened == self->shortened_stacks)
		self->verified_stacks += verify_stack(site, pc);
	return python_module && site != UNTRACKED_SITE ? interleave_python(self, site, (struct caller){ pc, sp, fp })
						       : site;
}

context_id context_with_options(struct thread *self, enum heap_function function, uintptr_t pc, uintptr_t sp,
				uintptr_t fp, size_t size)
{
	context_id site;

	context_poll_frameworks();
	if (unlikely(LOAD_RELAXED(&pause_is_in_use)) && pause_applies(self))
		return UNTRACKED_SITE;
	/* Sample points fall on the allocated bytes as a Poisson process, so no pattern of sizes can bias them. */
	if (settings.sample && (self->until_sample -= (int64_t)smaller(larger(size, 1), 1UL << 48)) >= 0)
		site = context_of_unsampled(self, predictor_call(pc, function));
	else
		site = context_of_chosen(self, function, pc, sp, fp);
	site = unlikely(keep_is_for_all) ? keep_site(site) : site;
	return unlikely(LOAD_RELAXED(&labels_are_in_use)) && site != UNTRACKED_SITE ? labels_apply(self, site) : site;
}

/*
 * Unlike malloc, open and close may be called from a signal handler, which may find the interpreter's frames half
 * built. A stack with a signal frame is never predicted, and leaves the walk uncheckable.
 */
context_id context_of_resource(struct thread *self, enum heap_function function, struct caller caller)
{
	context_poll_frameworks();
	context_id site = context_of_passing_stack(self, function, caller);

	if (python_module && site != UNTRACKED_SITE && (self->walk.checkable || !step_may_be_in_signal_handler()))
		site = interleave_python(self, site, caller);
	return keep_site(site);
}
