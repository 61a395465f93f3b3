#include "tool/model/context.h"

#include "tool/base/table.h"
#include "tool/model/roles.h"
#include "tool/symbols/tail_calls.h"

#include <string.h>

struct contexts {
	struct symbols *symbols;
	const struct options *options;
	char **excluded;
	GHashTable *locations, *contexts, *stacks;
	GHashTable *tail_calls; /* struct frames, by the caller's location and the callee's name */
};

static const struct frames no_frames;

static guint hash_location(const void *data)
{
	const struct location *location = data;

	return (guint)table_mix(table_mix((uintptr_t)location->module, location->value), (uintptr_t)location->function);
}

static gboolean locations_equal(const void *first, const void *second)
{
	const struct location *left = first, *right = second;

	return left->kind == right->kind && left->module == right->module && left->value == right->value &&
	       left->function == right->function && left->file == right->file;
}

static void free_location(void *data)
{
	g_free(((struct location *)data)->frames);
	g_free(data);
}

static guint hash_context(const void *data)
{
	const struct context *context = data;

	return (guint)table_mix(table_mix(0, (uintptr_t)context->caller), (uintptr_t)context->location);
}

static gboolean contexts_equal(const void *first, const void *second)
{
	const struct context *left = first, *right = second;

	return left->caller == right->caller && left->location == right->location;
}

/* A source line tells frames apart; only where there is none does the address. */
static uint64_t position(const struct frame *frame)
{
	return frame->line ? frame->line : frame->offset;
}

static guint hash_stack(const void *data)
{
	const struct stack *stack = data;
	uint64_t hash = stack->count;

	for (unsigned i = 0; i < stack->count; i++)
		hash = table_mix(table_mix(hash, (uintptr_t)stack->frames[i]->function), position(stack->frames[i]));
	return (guint)hash;
}

static gboolean stacks_equal(const void *first, const void *second)
{
	const struct stack *left = first, *right = second;

	if (left->count != right->count || left->end != right->end || left->heap_function != right->heap_function)
		return false;
	for (unsigned i = 0; i < left->count; i++) {
		const struct frame *one = left->frames[i], *other = right->frames[i];

		if (one->function != other->function || one->file != other->file || position(one) != position(other) ||
		    one->module != other->module)
			return false;
	}
	return true;
}

struct contexts *contexts_new(struct symbols *symbols, const struct options *options)
{
	struct contexts *contexts = g_new(struct contexts, 1);

	*contexts = (struct contexts){
		.symbols = symbols,
		.options = options,
		.excluded = g_strsplit(options->exclude ? options->exclude : "", ",", -1),
		.locations = g_hash_table_new_full(hash_location, locations_equal, free_location, NULL),
		.contexts = g_hash_table_new_full(hash_context, contexts_equal, g_free, NULL),
		.stacks = g_hash_table_new_full(hash_stack, stacks_equal, g_free, NULL),
		.tail_calls = table_new(g_free),
	};
	return contexts;
}

void contexts_free(struct contexts *contexts)
{
	g_strfreev(contexts->excluded);
	g_hash_table_unref(contexts->locations);
	g_hash_table_unref(contexts->contexts);
	g_hash_table_unref(contexts->stacks);
	g_hash_table_unref(contexts->tail_calls);
	g_free(contexts);
}

/* The member of a set that equals `wanted`; a copy of it becomes one if there is none. */
static void *intern(GHashTable *set, const void *wanted, size_t size)
{
	void *member = g_hash_table_lookup(set, wanted);

	if (!member) {
		member = g_memdup2(wanted, size);
		g_hash_table_add(set, member);
	}
	return member;
}

const struct context *contexts_enter(struct contexts *contexts, const struct context *caller,
				     const struct location *location)
{
	struct context wanted = { .caller = caller,
				  .location = intern(contexts->locations, location, sizeof *location) };

	return intern(contexts->contexts, &wanted, sizeof wanted);
}

static struct frames *single_frame(struct frame frame)
{
	struct frames *frames = g_malloc(sizeof *frames + sizeof frame);

	frames->count = 1;
	frames->frame[0] = frame;
	return frames;
}

const struct frames *contexts_frames(struct contexts *contexts, const struct context *context)
{
	struct location *location = context->location;

	if (location->frames)
		return location->frames;
	if (location->kind == FRAME_SCRIPT)
		location->frames =
			single_frame((struct frame){ .function = location->function,
						     .name = location->function,
						     .linkage = location->function,
						     .file = location->file,
						     .line = (unsigned)location->value,
						     .language = LANGUAGE_PYTHON,
						     .system = symbols_is_system_source(location->file) ||
							       g_str_has_prefix(location->file, "<frozen ") });
	else if (location->kind != FRAME_CALL && location->kind != FRAME_INSTRUCTION)
		return &no_frames;
	else if (!location->module)
		location->frames = single_frame((struct frame){ .offset = location->value });
	else
		location->frames = symbols_lookup(contexts->symbols, location->module, location->value,
						  location->kind == FRAME_CALL);
	return location->frames;
}

/* The frames that tail calls removed between a context and its caller. */
static const struct frames *tail_calls_into(struct contexts *contexts, const struct context *context)
{
	const struct location *from = context->caller ? context->caller->location : NULL;

	if (!from || from->kind != FRAME_CALL || !from->module || from->module->system)
		return &no_frames;
	const struct frames *own = contexts_frames(contexts, context);
	const char *callee = own->count ? own->frame[own->count - 1].name : NULL;

	if (context->location->kind == FRAME_FUNCTION)
		callee = heap_function_names[context->location->value];
	if (!callee || context->location->kind == FRAME_SCRIPT)
		return &no_frames;
	struct frames *frames = table_find(contexts->tail_calls, KEY(from, callee));

	return frames ? frames
		      : table_put(contexts->tail_calls, KEY(from, callee),
				  tail_calls_between(contexts->symbols,
						     contexts_frames(contexts, context->caller)->frame, callee,
						     context->location->module));
}

static bool is_in_libc(const struct context *context)
{
	return roles_is_c_library(context->location->module);
}

/*
 * The innermost context that only starts the program or a thread, or NULL. Such frames are recognised by position:
 * _start, then at most two frames of libc. Their names may be missing from libc, and are slow to look up.
 */
static const struct context *start_up_of(struct contexts *contexts, const struct context *context)
{
	const struct context *outermost[4] = { NULL }, *start_up = NULL;

	for (; context; context = context->caller) {
		if (context->location->kind == FRAME_FUNCTION)
			continue;
		memmove(outermost + 1, outermost, 3 * sizeof(const struct context *));
		outermost[0] = context;
	}
	if (!outermost[1] || outermost[0]->location->kind != FRAME_CALL)
		return NULL;
	const struct location *base = outermost[0]->location;
	unsigned first = is_in_libc(outermost[0]) ? 0 : 1;

	/* A stack also ends at a function that has no unwind information. */
	if (first && !(base->module && symbols_may_be_entry(contexts->symbols, base->module, base->value)))
		return NULL;
	for (unsigned i = first; i < first + 2 && outermost[i + 1] && is_in_libc(outermost[i]); i++)
		start_up = outermost[i];
	return start_up;
}

static bool is_excluded(const struct contexts *contexts, const struct frame *frame)
{
	for (char **part = contexts->excluded; frame->function && *part; part++)
		if (strstr(frame->function, *part))
			return true;
	return false;
}

/* The API's inline functions, which only forward a call. */
static bool is_forwarder(const struct frame *frame)
{
	return frame->inlined && frame->file && g_str_has_suffix(frame->file, "/leaktrace.h");
}

static void add_frames(const struct contexts *contexts, const struct frames *frames, bool filter, GPtrArray *stack)
{
	for (unsigned i = 0; i < frames->count; i++)
		if (!is_forwarder(&frames->frame[i]) && (!filter || !is_excluded(contexts, &frames->frame[i])))
			g_ptr_array_add(stack, (void *)&frames->frame[i]);
}

GPtrArray *contexts_whole_stack(struct contexts *contexts, const struct context *context, bool with_start_up)
{
	const struct context *stop = with_start_up ? NULL : start_up_of(contexts, context);
	GPtrArray *frames = g_ptr_array_new();

	for (; context != stop; context = context->caller) {
		add_frames(contexts, contexts_frames(contexts, context), false, frames);
		add_frames(contexts, tail_calls_into(contexts, context), false, frames);
	}
	return frames;
}

static enum stack_end end_at(const struct context *context, enum stack_end otherwise)
{
	switch (context->location->kind) {
	case FRAME_GENERATED:
		return STACK_GENERATED;
	case FRAME_OMITTED:
		return STACK_CUT;
	case FRAME_UNSAMPLED:
		return STACK_UNSAMPLED;
	default:
		return otherwise;
	}
}

static const struct stack *make_stack(struct contexts *contexts, const struct context *site)
{
	const struct context *stop = start_up_of(contexts, site), *context = site;
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	uint64_t depth = contexts->options->depth;
	enum stack_end end = STACK_COMPLETE;

	for (; context != stop && frames->len <= depth; context = context->caller) {
		add_frames(contexts, contexts_frames(contexts, context), true, frames);
		add_frames(contexts, tail_calls_into(contexts, context), true, frames);
		end = end_at(context, end);
	}
	unsigned count = (unsigned)MIN(frames->len, depth);
	size_t size = sizeof(struct stack) + count * sizeof(const struct frame *);
	struct stack *stack = g_malloc(size);

	stack->heap_function =
		site->location->kind == FRAME_FUNCTION ? heap_function_names[site->location->value] : NULL;
	stack->end = count < frames->len && !contexts_is_unsampled(site) ? STACK_CUT : end;
	stack->count = count;
	for (unsigned i = 0; i < count; i++)
		stack->frames[i] = frames->pdata[i];

	const struct stack *interned = intern(contexts->stacks, stack, size);

	g_free(stack);
	return interned;
}

const struct stack *contexts_stack(struct contexts *contexts, const struct context *context)
{
	if (context && !context->stack)
		((struct context *)context)->stack = make_stack(contexts, context);
	return context ? context->stack : NULL;
}

bool contexts_is_unsampled(const struct context *site)
{
	for (int steps = 0; site && steps < 3; steps++, site = site->caller)
		if (site->location->kind == FRAME_UNSAMPLED)
			return true;
	return false;
}
