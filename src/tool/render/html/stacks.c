#include "tool/render/html/stacks.h"

#include "tool/model/roles.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/source.h"

/* Besides the marked frame and the test's, so many of the user's have their source line quoted. */
enum { QUOTED_FRAMES = 4 };

enum { LONGEST_CYCLE = 8, LIBRARY_RUN_LIMIT = 4 };

struct html_stacks {
	json_t *frames, *stacks;
	GHashTable *positions; /* of frames and of stacks, plus 1 */
};

struct html_stacks *html_stacks_new(void)
{
	struct html_stacks stacks = { json_array(), json_array(), g_hash_table_new(NULL, NULL) };

	return g_memdup2(&stacks, sizeof stacks);
}

void html_stacks_finish(struct html_stacks *stacks, json_t *document)
{
	SET(document, "frames", stacks->frames);
	SET(document, "stacks", stacks->stacks);
	g_hash_table_unref(stacks->positions);
	g_free(stacks);
}

static size_t known_position(const struct html_stacks *stacks, const void *key)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(stacks->positions, key));
}

static size_t append(struct html_stacks *stacks, json_t *table, const void *key, json_t *value)
{
	json_array_append_new(table, value);
	g_hash_table_insert(stacks->positions, (void *)key, GSIZE_TO_POINTER(json_array_size(table)));
	return json_array_size(table);
}

static json_t *frame_value(const struct frame *frame)
{
	g_autofree char *name = describe_function(frame, true);
	json_t *value = json_pack("{s:o, s:o}", "name", json_values_text(name), "place",
				  json_values_take_text(describe_place(frame)));

	if (frame->function && !g_str_equal(frame->function, name))
		SET(value, "function", json_values_text(frame->function));
	if (frame->file)
		SET(value, "file", json_values_text(source_short_path(frame->file)));
	if (frame->line)
		SET(value, "line", json_integer(frame->line));
	if (frame->module)
		SET(value, "library", json_values_text(frame->module->name));
	if (frame->inlined || frame->tail_call)
		SET(value, "note", json_string(frame->inlined ? "inlined" : "tail call"));
	if (roles_of(frame) != ROLE_OWN)
		SET(value, "system", json_true());
	return value;
}

static size_t add_frame(struct html_stacks *stacks, const struct frame *frame)
{
	size_t position = known_position(stacks, frame);

	return (position ? position : append(stacks, stacks->frames, frame, frame_value(frame))) - 1;
}

/* Recursion may leave a function by several lines, as in a walk of a tree. */
static bool same_function(const struct frame *left, const struct frame *right)
{
	return left == right || (left->function && left->function == right->function && left->file == right->file);
}

/* How many frames from `at` on repeat the cycle of `period` frames before it, in whole rounds. */
static unsigned repeated_frames(const struct stack *stack, unsigned at, unsigned end, unsigned period)
{
	unsigned length = 0;

	while (at + length < end && same_function(stack->frames[at + length], stack->frames[at + length - period]))
		length++;
	return length - length % period;
}

/*
 * Frames that are shown only on request, as [first, count, period]: rounds of a recursion after its first, or with a
 * period of 0 the middle of a long run of library frames. These lie in [first, end), and follow `first`.
 */
static void add_folds(json_t *folds, const struct stack *stack, unsigned first, unsigned end, const bool *is_dim)
{
	for (unsigned at = first + 1; at < end; at++) {
		unsigned count = 0, period = 0, run = 0;

		while (count < 2 && ++period <= MIN(LONGEST_CYCLE, at - first))
			count = repeated_frames(stack, at, end, period);
		while (at - 1 + run < end && is_dim[at - 1 + run])
			run++;
		if (run > LIBRARY_RUN_LIMIT) {
			count = run - 2;
			period = 0;
		}
		if (count < 2)
			continue;
		json_array_append_new(folds, json_pack("[i, i, i]", (int)at, (int)count, (int)period));
		first = at += count;
	}
}

static unsigned position_in(const struct stack *stack, const struct frame *frame)
{
	unsigned position = 0;

	while (position < stack->count && stack->frames[position] != frame)
		position++;
	return position;
}

/*
 * It has the text report's mark, which no fold hides. As there, nothing is dimmed if none of the code is the user's,
 * and the frames that called a test are left out.
 */
static json_t *stack_value(struct html_stacks *stacks, const struct stack *stack)
{
	const struct frame *marked = stack_origin_frame(stack);
	bool has_own_code = marked && roles_of(marked) == ROLE_OWN;
	unsigned origin = position_in(stack, marked), end = stack_test_length(stack);
	bool *is_dim = g_new0(bool, stack->count + 1);
	json_t *frames = json_array(), *folds = json_array(), *quoted = json_array();

	end = origin < end ? end : stack->count;
	for (unsigned i = 0; i < stack->count; i++) {
		size_t position = add_frame(stacks, stack->frames[i]);
		json_t *frame = json_array_get(stacks->frames, position);
		bool is_own = !json_object_get(frame, "system"), is_test = i + 1 == end && end < stack->count;

		json_array_append_new(frames, json_values_count(position));
		is_dim[i] = has_own_code && !is_own;
		if (i != origin && !is_test && !(is_own && i < end && json_array_size(quoted) < QUOTED_FRAMES))
			continue;
		json_array_append_new(quoted, json_integer(i));
		if (!json_object_get(frame, "source"))
			SET(frame, "source", json_values_take_text(source_line(stack->frames[i])));
	}
	add_folds(folds, stack, 0, origin, is_dim);
	add_folds(folds, stack, origin, end, is_dim);
	g_free(is_dim);
	if (end < stack->count)
		json_array_append_new(folds, json_pack("[i, i, i]", (int)end, (int)(stack->count - end), 0));
	return json_pack("{s:o, s:o, s:o, s:i, s:i, s:b, s:s*}", "frames", frames, "quoted", quoted, "folds", folds,
			 "origin", (int)origin, "test_length", (int)end, "has_own_code", has_own_code, "end",
			 describe_stack_end(stack));
}

json_t *html_stacks_add(struct html_stacks *stacks, const struct stack *stack)
{
	if (!stack)
		return json_null();
	size_t position = known_position(stacks, stack);

	return json_values_count(
		(position ? position : append(stacks, stacks->stacks, stack, stack_value(stacks, stack))) - 1);
}
