#include "tool/explain/naming.h"

#include "tool/symbols/locals.h"
#include "tool/symbols/variables.h"

#include <inttypes.h>
#include <string.h>

enum { ALLOCATING_FRAMES = 4, MOST_WRAPPERS = 3, COPYING_INSTRUCTION = 3 };

void naming_clear(struct name *name)
{
	g_free(name->expression);
	g_free(name->member);
}

static uint64_t instruction_of(const struct context *context)
{
	return context->location->value - (context->location->kind == FRAME_CALL);
}

static GArray *locals_of(const struct trace_view *view, const struct module *module, uint64_t address)
{
	return module ? locals_at(view->model->symbols, module, address)
		      : g_array_new(false, false, sizeof(struct local_variable));
}

int naming_result_words(const struct trace_view *view, const struct context *context, unsigned depth)
{
	const struct module *module = context->location->module;

	return module ? locals_result_words(view->model->symbols, module, instruction_of(context), depth) : -1;
}

static const struct frame *function_of(const struct trace_view *view, const struct context *context,
				       const struct local_variable *variable)
{
	const struct frames *frames = contexts_frames(view->model->contexts, context);

	return variable->depth < frames->count ? &frames->frame[variable->depth] : NULL;
}

/* How far into a variable one of the places lies, or -1. */
static int64_t offset_in(struct local_variable *variable, const struct trace_activation *activation,
			 const struct frame_places *places)
{
	int64_t start = variable->position + (variable->place == LOCAL_FROM_SP ? activation->sp : 0) +
			(variable->place == LOCAL_FROM_FP ? activation->fp : 0);

	if (variable->place == LOCAL_IN_REGISTER)
		return places->registers >> variable->position & 1 ? 0 : -1;
	for (size_t i = 0; variable->place != LOCAL_NOWHERE && i < FRAME_SLOTS && places->slots[i]; i++)
		if ((uint64_t)(places->slots[i] - start) < types_size(&variable->type))
			return places->slots[i] - start;
	return -1;
}

/* Takes a path that starts with the variable's name. */
static struct name name_of_path(GString *path, size_t variable_length, const struct frame *function)
{
	const char *member = path->str + variable_length;
	struct name name = { .member = *member == '.' ? g_strdup(member + 1) : NULL, .function = function };

	name.expression = g_string_free(path, false);
	return name;
}

/* The same for a variable at a later address, where other functions may be inlined. NULL if it has not made the call.
 */
static const struct frame *function_of_later(const struct trace_view *view, const struct context *context,
					     uint64_t address, const struct local_variable *variable)
{
	const struct frames *calling = contexts_frames(view->model->contexts, context);
	g_autofree struct frames *later =
		symbols_lookup(view->model->symbols, context->location->module, address, false);

	for (unsigned i = 0; variable->depth < later->count && i < calling->count; i++)
		if (calling->frame[i].function == later->frame[variable->depth].function)
			return &calling->frame[i];
	return NULL;
}

/* Of the functions that are inlined into one another, the outermost keeps the pointer longest. */
static struct name find_local(const struct trace_view *view, const struct context *context, uint64_t address,
			      const struct trace_activation *activation, bool with_parameters)
{
	g_autoptr(GArray) variables = locals_of(view, context->location->module, address);

	for (unsigned i = variables->len; i--;) {
		struct local_variable *variable = &g_array_index(variables, struct local_variable, i);
		int64_t offset = offset_in(variable, activation, &activation->pointer);

		if (offset < 0 || (variable->is_parameter && !with_parameters))
			continue;
		GString *path = g_string_new(variable->name);

		if (types_append_path(&variable->type, (uint64_t)offset, path))
			return name_of_path(path, strlen(variable->name),
					    function_of_later(view, context, address, variable));
		g_string_free(path, true);
	}
	return (struct name){ 0 };
}

/* Compilers note a call's result in its variable at once, or after the instruction that copies it. */
static struct name find_result(const struct trace_view *view, const struct context *context)
{
	const struct trace_activation result = { .pointer.registers = 1 };
	struct name name = find_local(view, context, context->location->value, &result, false);

	if (!name.expression)
		name = find_local(view, context, context->location->value + COPYING_INSTRUCTION, &result, false);
	return name;
}

struct name naming_local(const struct trace_view *view, const struct trace_activation *activation, bool with_parameters)
{
	const struct context *context = trace_view_context(view, activation->context);
	struct name name = { 0 };

	if (context)
		name = find_local(view, context, instruction_of(context), activation, with_parameters);
	return context && !name.expression && activation->flags & ACTIVATION_GOT_RESULT ? find_result(view, context)
											: name;
}

/* How well the type that a variable points to fits a block. */
enum fit { FIT_EXACTLY, FIT_LOOSELY };

struct holding_block {
	const struct trace_view *view;
	const struct trace_holder *holder;
	bool is_array; /* its allocation function says so */
};

static struct name name_through(const struct holding_block *block, struct local_variable *variable,
				const struct frame *function, enum fit fit)
{
	uint64_t offset = (uint64_t)block->holder->offset;
	Dwarf_Die type;

	if (!types_is_pointer(&variable->type) || !types_of(&variable->type, &type))
		return (struct name){ 0 };
	uint64_t size = types_size(&type);
	bool is_array = types_is_pointer(&type) || (block->is_array && size && block->holder->size % size == 0);
	g_autoptr(GString) path = g_string_new(NULL);

	if (fit == FIT_EXACTLY ? !types_is_structure(&type) || size != block->holder->size : !size)
		return (struct name){ 0 };
	is_array &= fit == FIT_LOOSELY;
	if (!types_append_path(&type, is_array ? offset % size : offset, path) || (!is_array && !path->len))
		return (struct name){ 0 };
	struct name name = { .member = path->len ? g_strdup(path->str + (*path->str == '.')) : NULL,
			     .function = function };
	bool has_own_name = variable->name && strcmp(variable->name, "this") != 0 && function && !function->system;

	if (is_array && has_own_name)
		name.expression = g_strdup_printf("%s[%" PRIu64 "]%s", variable->name, offset / size, path->str);
	else if (has_own_name)
		name.expression = g_strdup_printf("%s->%s", variable->name, name.member);
	else if (name.member && dwarf_diename(&type))
		name.expression = g_strdup_printf("%s::%s", dwarf_diename(&type), name.member);
	else
		name.expression = g_strdup(name.member);
	return name;
}

static struct name name_in_frame(const struct holding_block *block, const struct trace_activation *activation,
				 enum fit fit)
{
	const struct context *context = trace_view_context(block->view, activation->context);
	g_autoptr(GArray) variables =
		context ? locals_of(block->view, context->location->module, instruction_of(context)) : NULL;
	struct name name = { 0 };

	for (unsigned i = 0; context && !name.expression && i < variables->len; i++) {
		struct local_variable *variable = &g_array_index(variables, struct local_variable, i);

		if (offset_in(variable, activation, &activation->holder) == 0)
			name = name_through(block, variable, function_of(block->view, context, variable), fit);
	}
	return name;
}

/* The variable that was passed to free, also by a tail call. gcc ends its place a byte before the call's end. */
static struct name name_of_argument(const struct holding_block *block, const struct context *release, enum fit fit)
{
	g_autoptr(GPtrArray) frames = contexts_whole_stack(block->view->model->contexts, release, false);
	const struct frame *caller = frames->len ? frames->pdata[0] : NULL;
	struct name name = { 0 };

	if (!caller || !caller->module || !caller->line)
		return name;
	unsigned first = locals_first_argument(block->view->model->symbols, caller->module);

	for (unsigned back = 0; back <= 1 && !name.expression; back++) {
		g_autoptr(GArray) variables =
			locals_of(block->view, caller->module, caller->offset - !caller->tail_call - back);

		for (unsigned i = 0; !name.expression && i < variables->len; i++) {
			struct local_variable *variable = &g_array_index(variables, struct local_variable, i);

			if (variable->place == LOCAL_IN_REGISTER && variable->position == first &&
			    variable->depth < frames->len)
				name = name_through(block, variable, frames->pdata[variable->depth], fit);
		}
	}
	return name;
}

static struct name name_at_loss(const struct holding_block *block, const struct trace_history *history, enum fit fit)
{
	const struct context *context = history ? trace_view_context(block->view, history->stack) : NULL;
	struct name name = { 0 };

	if (context && (history->fate == FATE_FREED || history->fate == FATE_SHRUNK))
		name = name_of_argument(block, context, fit);
	for (size_t i = 0; context && !name.expression && i < HISTORY_FRAMES; i++)
		name = name_in_frame(block, &history->frames[i], fit);
	return name;
}

/* A parameter was there before the block, so only a local or a result can have its type. */
static struct name name_at_allocation(const struct holding_block *block, const struct context *site)
{
	const struct context *context = site->caller;
	struct name name = { 0 };

	for (int frames = 0; context && !name.expression && frames < ALLOCATING_FRAMES; frames++) {
		g_autoptr(GArray) variables =
			locals_of(block->view, context->location->module, instruction_of(context));

		for (unsigned i = 0; i < variables->len; i++) {
			struct local_variable *variable = &g_array_index(variables, struct local_variable, i);
			const struct frame *function = function_of(block->view, context, variable);
			/* One that has a place during the call has another value. */
			bool may_get_block = !variable->is_parameter && variable->place != LOCAL_IN_REGISTER;
			OWNED_NAME other = may_get_block ? name_through(block, variable, function, FIT_EXACTLY)
							 : (struct name){ 0 };

			if (name.member && other.member && strcmp(name.member, other.member) != 0) {
				naming_clear(&name);
				return (struct name){ 0 };
			}
			if (!name.expression && other.expression)
				name = (struct name){ g_steal_pointer(&other.expression),
						      g_steal_pointer(&other.member) };
		}
		context = context->caller;
	}
	return name;
}

static struct name name_in_block(const struct trace_view *view, const struct trace_holder *holder,
				 const struct trace_history *history)
{
	const struct context *site = trace_view_context(view, holder->owner);
	uint64_t function = site && site->location->kind == FRAME_FUNCTION ? site->location->value : FUNCTION_MALLOC;
	struct holding_block block = { view, holder,
				       function == FUNCTION_REALLOC || function == FUNCTION_REALLOCARRAY ||
					       function == FUNCTION_NEW_ARRAY };
	struct name name = name_at_loss(&block, history, FIT_EXACTLY);

	if (!name.expression)
		name = name_at_loss(&block, history, FIT_LOOSELY);
	return !name.expression && site && !block.is_array ? name_at_allocation(&block, site) : name;
}

static struct name name_of_global(const struct trace_view *view, const struct trace_holder *holder)
{
	const struct module *module = trace_view_module(view, holder->owner);
	const char *symbol = module ? symbols_variable(view->model->symbols, module, (uint64_t)holder->offset) : NULL;
	const struct definition *definition =
		module ? variables_find(view->model->variables, module, (uint64_t)holder->offset) : NULL;

	if (!definition || !definition->name)
		return (struct name){ g_strdup(symbol) };
	GString *path = g_string_new(definition->name);
	Dwarf_Die entry = definition->entry, type;

	if (types_of(&entry, &type))
		types_append_path(&type, (uint64_t)holder->offset - definition->address, path);
	return name_of_path(path, strlen(definition->name), NULL);
}

struct name naming_holder(const struct trace_view *view, const struct trace_holder *holder,
			  const struct trace_history *history)
{
	if (holder->kind == HOLDER_BLOCK)
		return name_in_block(view, holder, history);
	if (holder->kind == HOLDER_GLOBAL)
		return name_of_global(view, holder);
	if (holder->kind != HOLDER_LOCAL || !history)
		return (struct name){ 0 };
	struct trace_activation frame = history->holder_frame;

	frame.flags = 0;
	frame.pointer = (struct frame_places){ .slots = { (int32_t)holder->offset } };
	return naming_local(view, &frame, true);
}

static bool passes_pointer_on(const struct holding_block *block, const struct frame *frame, unsigned depth)
{
	g_autoptr(GArray) variables = locals_of(block->view, frame->module, frame->offset - !frame->tail_call);
	bool takes_any_pointer = false;

	for (unsigned i = 0; i < variables->len; i++) {
		struct local_variable *variable = &g_array_index(variables, struct local_variable, i);
		OWNED_NAME name = name_through(block, variable, frame, FIT_EXACTLY);
		Dwarf_Die type;

		if (variable->depth != depth)
			continue;
		if (name.expression)
			return false;
		takes_any_pointer |= variable->is_parameter && types_is_pointer(&variable->type) &&
				     !types_of(&variable->type, &type);
	}
	return takes_any_pointer;
}

const struct frame *naming_releaser(const struct trace_view *view, const struct stack *stack,
				    const struct trace_holder *holder)
{
	const struct holding_block block = { view, holder };

	for (unsigned i = 0, depth = 0, wrappers = 0; i < stack->count && wrappers <= MOST_WRAPPERS; i++) {
		const struct frame *frame = stack->frames[i];

		if (!frame->system && !passes_pointer_on(&block, frame, depth))
			return frame;
		wrappers += !frame->system;
		depth = frame->inlined ? depth + 1 : 0;
	}
	return stack_own_frame(stack);
}
