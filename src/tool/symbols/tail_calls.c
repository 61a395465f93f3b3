#include "tool/symbols/tail_calls.h"

#include "tool/symbols/internal.h"

#include <string.h>

enum { CHAIN_LIMIT = 6, STEP_LIMIT = 2000 };

struct place {
	const struct module *module;
	uint64_t address;
};

struct search {
	struct symbols *symbols;
	const char *goal;
	const struct module *goal_module;
	struct place path[CHAIN_LIMIT], found[CHAIN_LIMIT]; /* jumps, outermost first */
	unsigned found_length, ways, steps;
	bool open_ended;   /* a function without known jumps counts as a way to the goal */
	struct place last; /* that function, on the way found */
};

static bool is_goal(const struct search *search, const struct frame *function)
{
	return function && function->name &&
	       (strcmp(function->name, search->goal) == 0 || g_strcmp0(function->alias, search->goal) == 0);
}

static struct place find_in(const struct search *search, const struct module *module, const char *name)
{
	return (struct place){ module, symbol_table_address(symbols_table_of(search->symbols, module), name) };
}

/* Where the callee's code is: in the caller's module, or else in the one library of the user's that has it. */
static struct place locate(const struct search *search, const struct module *module, const struct call *call)
{
	const GPtrArray *modules = symbols_modules(search->symbols);
	const char *name = call->callee ? call->callee->linkage : NULL;

	if (call->callee_address || !name)
		return (struct place){ module, call->callee_address };
	struct place place = find_in(search, module, name);

	if (place.address)
		return place;
	for (unsigned i = 0; i < modules->len; i++) {
		const struct module *library = modules->pdata[i];
		struct place found = library->own_library ? find_in(search, library, name) : (struct place){ 0 };

		if (found.address && place.address)
			return (struct place){ 0 };
		place = found.address ? found : place;
	}
	return place;
}

static const struct calls *calls_of(const struct search *search, struct place function)
{
	return function.address
		       ? debug_info_calls(symbols_debug_info_of(search->symbols, function.module), function.address)
		       : NULL;
}

static void note_way(struct search *search, unsigned length, struct place last)
{
	search->ways++;
	search->found_length = length;
	search->last = last;
	memcpy(search->found, search->path, sizeof search->path);
}

static void explore(struct search *search, struct place function, unsigned depth)
{
	const struct calls *calls = depth < CHAIN_LIMIT ? calls_of(search, function) : NULL;

	if (calls && !calls->tail_calls->len && search->open_ended)
		note_way(search, depth, function);
	for (unsigned i = 0; calls && i < calls->tail_calls->len && search->ways < 2 && search->steps++ < STEP_LIMIT;
	     i++) {
		const struct call *jump = calls->tail_calls->pdata[i];

		search->path[depth] = (struct place){ function.module, jump->address };
		/* A jump through a pointer may have gone anywhere, the goal included. */
		if (!jump->callee || is_goal(search, jump->callee))
			note_way(search, depth + 1, (struct place){ 0 });
		else
			explore(search, locate(search, function.module, jump), depth + 1);
	}
}

/* A frame for the function at `place`, without a line. */
static struct frame function_at(struct symbols *symbols, struct place place)
{
	g_autofree struct frames *frames = symbols_lookup(symbols, place.module, place.address, false);
	struct frame function = frames->frame[frames->count - 1];

	function.line = 0;
	return function;
}

static void add_jump(struct symbols *symbols, struct place jump, GArray *frames)
{
	g_autofree struct frames *found = symbols_lookup(symbols, jump.module, jump.address, false);

	g_array_append_vals(frames, found->frame, found->count);
}

static void recover(struct search *search, struct place first, GArray *frames)
{
	struct frame function = function_at(search->symbols, first);
	bool goal_is_library = !search->goal_module || search->goal_module->system;

	/* The call may have named the goal by an alias. */
	if (is_goal(search, &function) || (!calls_of(search, first)->tail_calls->len && !goal_is_library))
		return;
	explore(search, first, 0);
	/* clang records no calls to the library functions that it treats as built-in, such as malloc. */
	search->open_ended = !search->ways && goal_is_library;
	if (search->open_ended)
		explore(search, first, 0);
	if (search->ways != 1 || search->steps >= STEP_LIMIT) {
		/* The chain of jumps is unknown, but its first function is known. */
		g_array_append_val(frames, function);
		return;
	}
	if (search->last.address) {
		function = function_at(search->symbols, search->last);
		g_array_append_val(frames, function);
	}
	for (unsigned i = search->found_length; i--;)
		add_jump(search->symbols, search->found[i], frames);
}

struct frames *tail_calls_between(struct symbols *symbols, const struct frame *caller, const char *callee,
				  const struct module *callee_module)
{
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
	struct search search = { .symbols = symbols, .goal = callee, .goal_module = callee_module };
	const struct calls *calls =
		debug_info_calls(symbols_debug_info_of(symbols, caller->module), caller->offset - 1);
	const struct call *call =
		calls ? g_hash_table_lookup(calls->by_return_address, GSIZE_TO_POINTER(caller->offset)) : NULL;

	if (call && !is_goal(&search, call->callee)) {
		struct place first = locate(&search, caller->module, call);

		if (calls_of(&search, first))
			recover(&search, first, frames);
	}
	for (unsigned i = 0; i < frames->len; i++)
		g_array_index(frames, struct frame, i).tail_call = true;
	return symbols_pack_frames(frames);
}
