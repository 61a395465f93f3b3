#include "runtime/explain/path.h"

#include "runtime/explain/stepping.h"
#include "runtime/os/probes.h"
#include "runtime/record/context.h"
#include "runtime/unwind/step.h"

#include <string.h>

enum { WORD = sizeof(uintptr_t), MOST_FRAMES = 64, MOST_STACK = 1 << 20, COST_OF_FRAME = 2048 };

/* A frame, and its caller's, whose stack pointer is the frame's CFA. */
struct activation {
	struct registers own, caller;
	bool has_caller;
};

static struct activation activation_at(const struct registers *frame)
{
	struct activation activation = { *frame, *frame };

	subjects_spend(COST_OF_FRAME);
	activation.has_caller = step_to_caller(&activation.caller);
	return activation;
}

static uintptr_t cfa_of(const struct activation *activation)
{
	return activation->caller.value[REGISTER_SP];
}

static uintptr_t sp_of(const struct activation *activation)
{
	return activation->own.value[REGISTER_SP];
}

/* The part of some stack memory that is safe and cheap to read. */
static struct range readable(const struct thread *self, uintptr_t start, uintptr_t end)
{
	if (!range_holds(self->walk.stack, start) || end < start)
		return (struct range){ 0 };
	end = smaller(smaller(end, self->walk.stack.end), start + MOST_STACK);
	subjects_spend((end - start) / WORD);
	return (struct range){ align_up(start, WORD), align_down(end, WORD) };
}

static void add_slot(struct frame_places *places, int64_t offset)
{
	size_t i = 0;

	while (i < FRAME_SLOTS - 1 && places->slots[i] && places->slots[i] != offset)
		i++;
	places->slots[i] = (int32_t)offset;
}

static void find_slots(struct range frame, uintptr_t cfa, struct range target, struct frame_places *places)
{
	for (uintptr_t at = frame.start; at < frame.end; at += WORD)
		if (range_holds(target, *(const any_word *)at))
			add_slot(places, (int64_t)(at - cfa));
}

static struct frame_places find_places(const struct thread *self, const struct activation *activation,
				       struct range target)
{
	uintptr_t lowest = sp_of(activation) - (activation->own.interrupted ? RED_ZONE : 0);
	struct frame_places places = { 0 };

	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		if (activation->own.known >> i & 1 && range_holds(target, activation->own.value[i]))
			places.registers |= 1U << i;
	find_slots(readable(self, lowest, cfa_of(activation)), cfa_of(activation), target, &places);
	return places;
}

static bool is_anywhere(const struct frame_places *places)
{
	return places->registers || places->slots[0];
}

static struct trace_activation describe(struct thread *self, const struct activation *activation)
{
	subjects_spend(8UL * COST_OF_FRAME);
	return (struct trace_activation){ .context = context_of_registers(self, activation->own),
					  .sp = (int32_t)(sp_of(activation) - cfa_of(activation)),
					  .fp = (int32_t)(activation->own.value[REGISTER_FP] - cfa_of(activation)) };
}

static bool is_among(const uintptr_t *list, size_t count, uintptr_t value)
{
	for (size_t i = 0; i < count; i++)
		if (list[i] == value)
			return true;
	return false;
}

static void note_known_slots(const struct thread *self, struct subject *subject, uintptr_t from)
{
	struct range stack = readable(self, from, UINTPTR_MAX);
	size_t count = 0;

	memset(subject->known_slots, 0, sizeof subject->known_slots);
	for (uintptr_t at = stack.start; at < stack.end && count < COUNT_OF(subject->known_slots); at += WORD)
		if (range_holds(subject->block, *(const any_word *)at))
			subject->known_slots[count++] = at;
}

/* The first and the last slot that have got the pointer since note_known_slots(), or zeros. */
static struct range find_new_slots(const struct thread *self, const struct subject *subject, uintptr_t from)
{
	uintptr_t last_known = subject->known_slots[COUNT_OF(subject->known_slots) - 1];
	struct range found = { 0 };
	struct range stack = readable(self, from, last_known ? last_known : UINTPTR_MAX);

	for (uintptr_t at = stack.start; at < stack.end; at += WORD)
		if (range_holds(subject->block, *(const any_word *)at) &&
		    !is_among(subject->known_slots, COUNT_OF(subject->known_slots), at))
			found = (struct range){ found.start ? found.start : at, at };
	return found;
}

static struct trace_activation *last_of_path(struct subject *subject)
{
	return &subject->history.path[subject->path_length - 1];
}

/* A pointer that is returned through a deep recursion keeps the end of its path. */
static struct trace_activation *extend_path(struct thread *self, struct subject *subject,
					    const struct activation *activation)
{
	struct trace_activation *path = subject->history.path;

	if (subject->path_length == HISTORY_PATH) {
		subject->path_length--;
		for (size_t i = 0; i < subject->path_length; i++)
			path[i] = path[i + 1];
	}
	struct trace_activation *last = &path[subject->path_length++];

	*last = describe(self, activation);
	if (is_among(subject->copy_cfas, HISTORY_FRAMES, cfa_of(activation)))
		last->flags |= ACTIVATION_HAD_COPY;
	last->number = ++subject->activations;
	if (!activation->has_caller || !returns_wait_for(self, subject, &activation->own, &activation->caller)) {
		last->flags |= ACTIVATION_UNSEEN;
		return last;
	}
	note_known_slots(self, subject, cfa_of(activation));
	if (last->number == subject->planned_activation && !activation->own.interrupted) {
		step_log_begin(&subject->step_log, sp_of(activation), cfa_of(activation));
		stepping_add_step_log(subject);
	}
	return last;
}

void path_begin_at_allocation(struct thread *self, struct subject *subject, const struct registers *frame)
{
	struct activation activation = activation_at(frame);
	struct trace_activation *first = extend_path(self, subject, &activation);

	first->flags |= ACTIVATION_GOT_RESULT;
	subject->is_carried = !(first->flags & ACTIVATION_UNSEEN);
}

static void note_frames(struct thread *self, struct subject *subject, struct activation activation, uintptr_t holder)
{
	struct trace_activation *frames = subject->history.frames;
	size_t count = 0;

	for (int i = 0; i < MOST_FRAMES && activation.has_caller && count < HISTORY_FRAMES; i++) {
		struct frame_places pointer = find_places(self, &activation, subject->block),
				    held = find_places(self, &activation, (struct range){ holder, holder + !!holder });

		if (is_anywhere(&pointer) || is_anywhere(&held)) {
			frames[count] = describe(self, &activation);
			frames[count].pointer = pointer;
			frames[count].holder = held;
			subject->copy_cfas[count++] = is_anywhere(&pointer) ? cfa_of(&activation) : 0;
		}
		activation = activation_at(&activation.caller);
	}
}

void path_begin_at_loss(struct thread *self, struct subject *subject, const struct registers *frame, uintptr_t holder)
{
	returns_cancel(subject);
	subject->step_log.thread = NULL;
	subject->path_length = 0;
	subject->is_carried = false;
	memset(subject->copy_cfas, 0, sizeof subject->copy_cfas);
	memset(subject->history.frames, 0, sizeof subject->history.frames);
	memset(subject->history.path, 0, sizeof subject->history.path);
	if (!subjects_can_afford(URGENCY_NEEDED))
		return;
	struct activation activation = activation_at(frame);

	note_frames(self, subject, activation, holder);
	extend_path(self, subject, &activation);
}

/* The frame, from this one outwards, that an address of the stack lies in. */
static struct activation activation_around(const struct registers *frame, uintptr_t address)
{
	struct activation activation = activation_at(frame);

	while (activation.has_caller && cfa_of(&activation) <= address)
		activation = activation_at(&activation.caller);
	return activation;
}

static struct holder continue_at_slot(struct thread *self, struct subject *subject, const struct registers *caller,
				      uintptr_t outermost)
{
	struct activation owner = activation_around(caller, outermost);
	/* Of a structure's pointers to the block, the first is the likeliest to own it. */
	uintptr_t first = find_new_slots(self, subject, sp_of(&owner)).start, slot = first ? first : outermost;
	struct holder holder = { subject, slot, *(const any_word *)slot };
	struct trace_activation *next = extend_path(self, subject, &owner);

	holder.facts = (struct trace_holder){ HOLDER_LOCAL, .offset = (int64_t)(slot - cfa_of(&owner)),
					      .depth = holder.value - subject->block.start };
	add_slot(&next->pointer, holder.facts.offset);
	return next->flags & ACTIVATION_UNSEEN ? (struct holder){ 0 } : holder;
}

/* A frame that had a copy may yet return it. */
static void continue_at_copy(struct thread *self, struct subject *subject, const struct registers *caller)
{
	for (size_t i = 0; i < HISTORY_FRAMES; i++) {
		if (subject->copy_cfas[i] <= caller->value[REGISTER_SP])
			continue;
		struct activation owner = activation_around(caller, subject->copy_cfas[i] - 1);

		extend_path(self, subject, &owner);
		return;
	}
}

struct holder path_continue(struct thread *self, const struct wait *wait, const struct registers *caller,
			    const bool is_returned[2])
{
	struct subject *subject = wait->subject;
	struct trace_activation *ended = last_of_path(subject);
	uintptr_t slot = find_new_slots(self, subject, wait->cfa).end;
	struct holder holder = { 0 };

	find_slots(readable(self, larger(wait->sp, wait->cfa - PRESERVED_FRAME), wait->cfa), wait->cfa, subject->block,
		   &ended->pointer);
	ended->flags |= ACTIVATION_RETURNED | (is_returned[0] ? ACTIVATION_IN_FIRST_RESULT : 0) |
			(is_returned[1] ? ACTIVATION_IN_SECOND_RESULT : 0) | (slot ? ACTIVATION_STORED_IN_CALLER : 0);
	if (ended->number == subject->planned_activation && subject->step_log.is_complete) {
		subject->history.step_log = step_log_describe(self, &subject->step_log);
		subject->history.step_log_number = ended->number;
	}
	subject->is_carried = slot || is_returned[0] || is_returned[1];
	if (slot) {
		holder = continue_at_slot(self, subject, caller, slot);
	} else if (subject->is_carried) {
		struct activation next = activation_at(caller);

		extend_path(self, subject, &next)->flags |= ACTIVATION_GOT_RESULT;
	} else {
		continue_at_copy(self, subject, caller);
	}
	subject->is_carried &= !(last_of_path(subject)->flags & ACTIVATION_UNSEEN);
	return holder;
}

void path_note_unwound(struct subject *subject)
{
	last_of_path(subject)->flags |= ACTIVATION_UNWOUND;
	subject->step_log.thread = NULL;
	subject->is_carried = false;
}
