#include "tool/explain/history.h"

#include "tool/explain/naming.h"
#include "tool/explain/step_log.h"
#include "tool/render/shared/describe.h"

#include <inttypes.h>
#include <string.h>

static struct loss *new_loss(enum loss_way way)
{
	struct loss loss = { way, .notes = g_ptr_array_new_with_free_func(g_free), .blocks = 1 };

	return g_memdup2(&loss, sizeof loss);
}

struct loss *history_unknown(const char *reason)
{
	struct loss *loss = new_loss(LOSS_UNKNOWN);

	loss->text = g_strconcat("where it was lost is not known: ", reason, NULL);
	return loss;
}

static const struct stack *stack_of(const struct trace_view *view, uint32_t node)
{
	return contexts_stack(view->model->contexts, trace_view_context(view, node));
}

static char *function_name(const struct frame *frame)
{
	if (!frame)
		return g_strdup("unknown code");
	return frame->name ? g_strdup(frame->name) : describe_function(frame, true);
}

/* " (user.c:42)" */
static char *place_in_brackets(const struct frame *frame)
{
	g_autofree char *place = frame ? describe_place(frame) : NULL;

	return place && *place ? g_strdup_printf(" (%s)", place) : g_strdup("");
}

/* "user->label, in a block from user_new" */
static char *describe_holder(const struct trace_view *view, const struct trace_holder *holder, const struct name *name,
			     const struct trace_history *history)
{
	const struct stack *stack = holder->kind == HOLDER_BLOCK   ? stack_of(view, holder->owner)
				    : holder->kind == HOLDER_LOCAL ? stack_of(view, history->holder_frame.context)
								   : NULL;
	const struct frame *first = stack && stack->count ? stack->frames[0] : NULL;
	const struct module *module = trace_view_module(view, holder->kind == HOLDER_GLOBAL ? holder->owner : 0);
	g_autofree char *origin = function_name(holder->kind == HOLDER_LOCAL ? name->function ? name->function : first
						: first                      ? stack_origin_frame(stack)
									     : NULL);

	if (holder->kind == HOLDER_BLOCK && name->expression)
		return g_strdup_printf("%s, in a block from %s", name->expression, origin);
	if (holder->kind == HOLDER_BLOCK)
		return g_strdup_printf("the word at offset %" PRId64 " of a block of %s from %s", holder->offset,
				       COUNT(holder->size, "byte"), origin);
	if (holder->kind == HOLDER_GLOBAL && name->expression)
		return g_strdup_printf("the global %s", name->expression);
	if (holder->kind == HOLDER_GLOBAL)
		return g_strdup_printf("a global at %s+0x%" PRIx64, module ? module->name : "", holder->offset);
	if (holder->kind == HOLDER_LOCAL)
		return g_strdup_printf("%s%sa local of %s", name->expression ? name->expression : "",
				       name->expression ? ", " : "", origin);
	return g_strdup(holder->kind == HOLDER_THREAD ? "a thread's argument, result or thread-local variable"
						      : "a word of memory that the program mapped");
}

static const struct frame *frame_to_blame(const struct trace_view *view, const struct stack *stack,
					  const struct trace_history *history)
{
	if (!stack)
		return NULL;
	return history->fate == FATE_OVERWRITTEN ? stack_own_frame(stack)
						 : naming_releaser(view, stack, &history->holder);
}

/* "which user_free freed (user.c:42)" */
static char *describe_fate(const struct trace_history *history, const struct frame *frame)
{
	g_autofree char *function = function_name(frame);
	g_autofree char *place = place_in_brackets(frame);

	if (history->fate == FATE_THREAD_ENDED)
		return g_strdup("until that thread ended");
	if (history->before)
		return g_strdup_printf("until it was %s between two calls",
				       history->fate == FATE_UNMAPPED ? "unmapped" : "overwritten");
	if (history->fate == FATE_OVERWRITTEN)
		return g_strdup_printf("until %s overwrote it%s", function, place);

	const char *verb = history->fate == FATE_FREED ? "freed" : history->fate == FATE_SHRUNK ? "shrank" : "unmapped";

	/* It went on by one of several jumps, which leave no frame. */
	if (frame && frame->tail_call && !frame->line)
		return g_strdup_printf("which %s or a function that it called %s%s", function, verb, place);
	return g_strdup_printf("which %s %s%s", function, verb, place);
}

/* Fills in all but the first word of the text: "held by ...". */
static struct loss *explain_holder(const struct trace_view *view, const struct trace_history *history)
{
	const struct trace_holder *holder = &history->holder;
	struct name name = naming_holder(view, holder, history);
	struct loss *loss = new_loss(history->fate == FATE_OVERWRITTEN    ? LOSS_OVERWRITTEN
				     : history->fate == FATE_THREAD_ENDED ? LOSS_UNKNOWN
									  : LOSS_HOLDER_FREED);

	if (history->fate != FATE_THREAD_ENDED) {
		loss->stack = stack_of(view, history->stack);
		loss->before = stack_of(view, history->before);
	}
	g_autofree char *who = describe_holder(view, holder, &name, history);
	g_autofree char *fate = describe_fate(history, frame_to_blame(view, loss->stack, history));

	loss->text = g_strconcat("held by ", who, ", ", fate, NULL);
	if (holder->depth)
		g_ptr_array_add(loss->notes,
				g_strdup_printf("that pointed %s into the block", COUNT(holder->depth, "byte")));
	loss->expression = name.expression;
	loss->member = name.member;
	loss->allocated = holder->kind == HOLDER_BLOCK ? stack_of(view, holder->owner) : NULL;
	loss->offset = holder->offset;
	return loss;
}

/* The function that an inlined one may return a pointer to, unseen; or NULL. */
static const struct frame *receiver_of(const struct trace_view *view, const struct context *context,
				       const struct frame *function)
{
	const struct frames *frames = contexts_frames(view->model->contexts, context);
	unsigned depth = (unsigned)(function - frames->frame);

	return depth + 1 < frames->count && naming_result_words(view, context, depth) != 0 ? function + 1 : NULL;
}

/*
 * Whichever function took the pointer out before its holder let go may be the one that should free it. Returns whether
 * that may have passed it on.
 */
static bool note_copy(const struct trace_view *view, const struct trace_history *history, struct loss *loss)
{
	for (size_t i = 0; !history->before && i < HISTORY_FRAMES; i++) {
		OWNED_NAME name = naming_local(view, &history->frames[i], false);

		if (!name.expression || !name.function || name.function->system ||
		    (history->holder.kind == HOLDER_LOCAL && !g_strcmp0(name.expression, loss->expression)))
			continue;
		g_autofree char *function = function_name(name.function);
		const struct frame *receiver =
			receiver_of(view, trace_view_context(view, history->frames[i].context), name.function);
		g_autofree char *caller = receiver ? function_name(receiver) : g_strdup("");

		g_ptr_array_add(loss->notes,
				g_strdup_printf("%s, a local of %s, had a copy then%s%s", name.expression, function,
						receiver ? ", and may have returned it to " : "", caller));
		return receiver;
	}
	return false;
}

static unsigned outermost_depth(const struct trace_view *view, const struct context *context)
{
	return MAX(contexts_frames(view->model->contexts, context)->count, 1) - 1;
}

enum handover { HANDOVER_NONE, HANDOVER_CERTAIN, HANDOVER_PERHAPS };

/* A function that returns nothing, or a small number, leaves in the result registers whatever it had there last. */
static enum handover handover_of(const struct trace_view *view, const struct trace_activation *activation)
{
	const struct context *context = trace_view_context(view, activation->context);
	int words = context ? naming_result_words(view, context, outermost_depth(view, context)) : 0;
	bool is_first = activation->flags & ACTIVATION_IN_FIRST_RESULT;

	if (activation->flags & ACTIVATION_STORED_IN_CALLER || (is_first && words > 0) ||
	    (activation->flags & ACTIVATION_IN_SECOND_RESULT && words > 1))
		return HANDOVER_CERTAIN;
	if (!is_first || !words)
		return HANDOVER_NONE;
	/* The system's libraries are not where a program's pointers get lost. */
	return context->location->module && context->location->module->system ? HANDOVER_CERTAIN : HANDOVER_PERHAPS;
}

/* The last call that was given the pointer, and the first that may have been the last. */
struct carriers {
	const struct trace_activation *last, *earliest;
	bool is_cut; /* the last passed it on, and nothing more is known */
};

static struct carriers find_carriers(const struct trace_view *view, const struct trace_history *history)
{
	const struct trace_activation *path = history->path, *end = path + HISTORY_PATH;
	struct carriers carriers = { history->fate ? NULL : path };
	bool has_pointer = true;

	for (const struct trace_activation *call = path; call < end && call->context; call++) {
		enum handover handover =
			has_pointer || call->flags & ACTIVATION_HAD_COPY ? handover_of(view, call) : HANDOVER_NONE;

		/* A free without debug information is more likely the end than a stale result is a handover. */
		if (handover == HANDOVER_PERHAPS && !carriers.last)
			handover = HANDOVER_NONE;
		has_pointer = handover != HANDOVER_NONE;
		if (handover == HANDOVER_CERTAIN)
			carriers.earliest = NULL;
		else if (has_pointer && !carriers.earliest)
			carriers.earliest = call;
		carriers.is_cut = has_pointer && (call + 1 == end || !call[1].context);
		if (has_pointer && !carriers.is_cut)
			carriers.last = call + 1;
	}
	return carriers;
}

/* An inlined function has no return of its own; but a pointer that it cannot return is not known to get past it. */
static const struct frame *function_of_call(const struct trace_view *view, const struct context *context)
{
	const struct frames *frames = contexts_frames(view->model->contexts, context);
	unsigned depth = 0;

	while (depth + 1 < frames->count &&
	       (frames->frame[depth].system || naming_result_words(view, context, depth) != 0))
		depth++;
	return frames->count ? &frames->frame[depth] : NULL;
}

/* The variable of an inlined function may be on its way out as the result. */
static bool keeps_its_variables(const struct trace_view *view, const struct context *context,
				const struct frame *function)
{
	unsigned depth = function ? (unsigned)(function - contexts_frames(view->model->contexts, context)->frame) : 0;

	return function && (depth == outermost_depth(view, context) || naming_result_words(view, context, depth) == 0);
}

static void start_stack_at(struct loss *loss, const struct stack *whole, const struct frame *frame)
{
	unsigned first = 0;

	while (frame && first < whole->count && whole->frames[first]->function != frame->function)
		first++;
	first = first < whole->count ? first : 0;
	size_t size = (whole->count - first) * sizeof(const struct frame *);

	loss->stack = loss->own_stack = g_malloc(sizeof *whole + size);
	*loss->own_stack = (struct stack){ .end = whole->end, .count = whole->count - first };
	memcpy((void *)loss->own_stack->frames, (const void *)(whole->frames + first), size);
}

/* Each of those inside `function` could have returned the pointer, but need not have. */
static void note_inlined(const struct trace_view *view, const struct context *context, const struct frame *function,
			 struct loss *loss)
{
	const struct frames *frames = contexts_frames(view->model->contexts, context);
	g_autoptr(GString) names = g_string_new(NULL);

	for (const struct frame *frame = frames->frame; function && frame < function; frame++)
		if (!frame->system && frame->name)
			g_string_append_printf(names, "%s%s", names->len ? " or " : "", frame->name);
	if (names->len)
		g_ptr_array_add(loss->notes,
				g_strdup_printf("it may have got no further than %s, inlined there", names->str));
}

static const char *describe_end(const struct trace_activation *call)
{
	if (call->flags & ACTIVATION_UNWOUND)
		return "was left by an exception, a longjmp or the end of its thread";
	return call->flags & ACTIVATION_RETURNED ? "returned without freeing it"
						 : "dropped it, and still ran at the end";
}

static struct loss *explain_call(const struct trace_view *view, const struct trace_history *history,
				 struct carriers carriers)
{
	const struct trace_activation *call = carriers.earliest ? carriers.earliest : carriers.last;
	const struct context *context = trace_view_context(view, call->context);
	struct name name = naming_local(view, call, true);

	if (name.expression && !keeps_its_variables(view, context, name.function)) {
		naming_clear(&name);
		name = (struct name){ 0 };
	}
	const struct frame *frame =
		name.function && !name.function->system ? name.function : function_of_call(view, context);
	struct loss *loss =
		new_loss(call->flags & (ACTIVATION_RETURNED | ACTIVATION_UNWOUND) ? LOSS_RETURNED : LOSS_OVERWRITTEN);
	g_autofree char *function = function_name(frame);
	g_autofree char *place = place_in_brackets(frame);

	start_stack_at(loss, stack_of(view, call->context), frame);
	loss->expression = name.expression;
	loss->member = name.member;
	if (carriers.earliest) {
		g_autofree char *outer =
			function_name(function_of_call(view, trace_view_context(view, carriers.last->context)));

		loss->text = g_strdup_printf("last held by a local of %s, or of a caller up to %s; without debug "
					     "information it is not known which of them return it",
					     function, outer);
	} else {
		/* Only its step log shows whether it stored the pointer for a moment, and what seemed a cursor may have
		 * owned it. */
		bool is_certain =
			name.expression || (history->step_log_number == call->number && !history->has_left_out_holder);

		loss->text = g_strdup_printf("last %sheld by %s%sa local of %s%s, which %s",
					     is_certain ? "" : "known to be ", name.expression ? name.expression : "",
					     name.expression ? ", " : "", function, place, describe_end(call));
		if (!name.function)
			note_inlined(view, context, frame, loss);
		if (history->step_log_number == call->number)
			step_log_add_notes(view, &history->step_log, frame, loss->notes);
		else if (call->flags & ACTIVATION_RETURNED && frame && frame->line)
			loss->activation = call->number;
	}
	return loss;
}

/* The C library's function that starts a thread never returns. */
static bool is_result_of_thread(const struct trace_view *view, const struct trace_activation *call)
{
	const struct stack *stack = stack_of(view, call->context);

	return call->flags & ACTIVATION_GOT_RESULT && call->flags & ACTIVATION_UNWOUND && stack_is_of_runtime(stack);
}

static struct loss *explain_last(const struct trace_view *view, const struct trace_history *history)
{
	struct carriers carriers = find_carriers(view, history);
	struct loss *holder = history->fate ? explain_holder(view, history) : NULL, *loss = NULL;

	if (holder && !carriers.last && !carriers.is_cut) {
		g_autofree char *text = holder->text;
		bool may_have_gone_on = note_copy(view, history, holder);

		holder->text =
			g_strconcat(history->has_gap || may_have_gone_on ? "last known to be " : "last ", text, NULL);
		return holder;
	}
	if (history->has_gap)
		loss = history_unknown("there was too much to follow in one run");
	else if (carriers.is_cut || !trace_view_context(view, carriers.last->context) ||
		 carriers.last->flags & ACTIVATION_UNSEEN)
		loss = history_unknown("it was in a local of a function whose return cannot be watched");
	else if (is_result_of_thread(view, carriers.last))
		loss = history_unknown("it was last seen as the result of a thread");
	else
		loss = explain_call(view, history, carriers);
	if (holder) {
		g_ptr_array_add(loss->notes, g_strconcat("before that it was ", holder->text, NULL));
		loss_free(holder);
	}
	return loss;
}

struct loss *history_explain(const struct trace_view *view, const struct trace_history *history)
{
	if (history->fate >= HOLDER_FATES || history->holder.kind >= HOLDER_KINDS)
		return history_unknown("its record is damaged");
	struct loss *loss = explain_last(view, history);

	if (history->cycle.kind == HOLDER_BLOCK) {
		OWNED_NAME name = naming_holder(view, &history->cycle, NULL);
		g_autofree char *who = describe_holder(view, &history->cycle, &name, history);

		g_ptr_array_add(loss->notes, g_strdup_printf("it is in a cycle through %s; another block of the cycle "
							     "may have been held longer",
							     who));
	}
	return loss;
}
