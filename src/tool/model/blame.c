/* The functions of context.h that choose among a stack's frames. */
#include "tool/model/context.h"

#include "tool/model/roles.h"

/* The index of the innermost frame of the user's own, or the stack's length. */
static unsigned first_own(const struct stack *stack)
{
	unsigned at = 0;

	while (at < stack->count && roles_of(stack->frames[at]) != ROLE_OWN)
		at++;
	return at;
}

const struct frame *stack_own_frame(const struct stack *stack)
{
	unsigned own = first_own(stack);

	return stack->count ? stack->frames[own < stack->count ? own : 0] : NULL;
}

static bool is_passed(const struct stack *stack, const struct frame *frame)
{
	return roles_is_helper(frame) || roles_wraps(frame, stack->heap_function);
}

/* In a program of the system's, the executable stands for the user's code, whether or not its functions have names. */
static const struct frame *origin_without_own_code(const struct stack *stack)
{
	const struct frame *in_library = NULL;

	for (unsigned i = 0; i < stack->count; i++) {
		const struct frame *frame = stack->frames[i];

		if (is_passed(stack, frame) || roles_is_language_runtime(frame->module))
			continue;
		if (!roles_is_system_library(frame->module) && !(frame->file && symbols_is_system_source(frame->file)))
			return frame;
		if (!in_library || (!in_library->name && frame->name && frame->module == in_library->module))
			in_library = frame;
	}
	return in_library ? in_library : stack_own_frame(stack);
}

/* A program that is all in one file has no file of helpers, whatever that is called. */
static bool is_in_one_file(const struct stack *stack, unsigned first, unsigned end)
{
	for (unsigned i = first; i < end; i++)
		if (roles_of(stack->frames[i]) == ROLE_OWN &&
		    g_strcmp0(stack->frames[i]->file, stack->frames[first]->file) != 0)
			return false;
	return true;
}

const struct frame *stack_origin_frame(const struct stack *stack)
{
	/* For a crash or a bad access, the instruction itself is the best lead. */
	if (!stack->heap_function)
		return stack_own_frame(stack);
	unsigned own = first_own(stack);

	if (own == stack->count)
		return origin_without_own_code(stack);
	unsigned end = stack_test_length(stack);
	bool has_one_file = is_in_one_file(stack, own, end);

	for (unsigned i = own; i < end; i++) {
		struct frame frame = *stack->frames[i];

		if (roles_of(&frame) != ROLE_OWN)
			continue;
		frame.file = has_one_file ? NULL : frame.file;
		if (!is_passed(stack, &frame) || i + 1 == end)
			return stack->frames[i];
	}
	return stack->frames[own];
}

/* The number of frames up to and including the outermost that runs tests; 0 if none does. */
static unsigned runner_length(const struct stack *stack)
{
	unsigned end = stack->count;

	while (end && !roles_runs_tests(stack->frames[end - 1]))
		end--;
	return end;
}

unsigned stack_test_length(const struct stack *stack)
{
	unsigned end = runner_length(stack);

	while (end && roles_of(stack->frames[end - 1]) != ROLE_OWN)
		end--;
	return end ? end : stack->count;
}

bool stack_is_foreign(const struct stack *stack)
{
	unsigned runner = runner_length(stack);

	/* The framework was running none of the user's code. */
	if (runner && first_own(stack) >= runner)
		return true;
	for (unsigned i = 0; i < stack->count; i++)
		if (!roles_is_language_runtime(stack->frames[i]->module) && !roles_is_helper(stack->frames[i]))
			return roles_is_system_library(stack->frames[i]->module);
	return stack->count && stack->end == STACK_COMPLETE;
}

bool stack_is_of_runtime(const struct stack *stack)
{
	for (unsigned i = 0; i < stack->count; i++)
		if (!roles_is_language_runtime(stack->frames[i]->module))
			return false;
	return true;
}
