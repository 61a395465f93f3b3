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
};

static bool is_goal(const struct search *search, const struct frame *function)
{
	return function && function->name &&
	       (strcmp(function->name, search->goal) == 0 || g_strcmp0(function->alias, search->goal) == 0);
}

/* Where the callee's code is: in the caller's module, or in the one where the chain ends. */
static struct place locate(const struct search *search, const struct module *module, const struct call *call)
{
	const struct module *modules[] = { module, search->goal_module };
	struct place place = { module, call->callee_address };

	for (size_t i = 0; i < G_N_ELEMENTS(modules) && !place.address && call->callee && call->callee->linkage; i++)
		if (modules[i] && !modules[i]->system)
			place = (struct place){ modules[i],
						symbol_table_address(symbols_table_of(search->symbols, modules[i]),
								     call->callee->linkage) };
	return place;
}

static const GPtrArray *jumps_of(const struct search *search, struct place function)
{
	const struct calls *calls =
		function.address
			? debug_info_calls(symbols_debug_info_of(search->symbols, function.module), function.address)
			: NULL;

	return calls && calls->tail_calls->len ? calls->tail_calls : NULL;
}

static void explore(struct search *search, struct place function, unsigned depth)
{
	const GPtrArray *jumps = depth < CHAIN_LIMIT ? jumps_of(search, function) : NULL;

	for (unsigned i = 0; jumps && i < jumps->len && search->ways < 2 && search->steps++ < STEP_LIMIT; i++) {
		const struct call *jump = jumps->pdata[i];

		search->path[depth] = (struct place){ function.module, jump->address };
		/* A jump through a pointer may have gone anywhere, the goal included. */
		if (!jump->callee || is_goal(search, jump->callee)) {
			search->ways++;
			search->found_length = depth + 1;
			memcpy(search->found, search->path, sizeof search->path);
		} else {
			explore(search, locate(search, function.module, jump), depth + 1);
		}
	}
}

static void add_jump(struct symbols *symbols, struct place jump, GArray *frames)
{
	g_autofree struct frames *found = symbols_lookup(symbols, jump.module, jump.address, false);

	g_array_append_vals(frames, found->frame, found->count);
}

static void recover(struct search *search, struct place first, GArray *frames)
{
	g_autofree struct frames *entry = symbols_lookup(search->symbols, first.module, first.address, false);
	struct frame function = entry->frame[entry->count - 1];

	/* The call named the goal by an alias. */
	if (is_goal(search, &function))
		return;
	explore(search, first, 0);
	if (search->ways == 1 && search->steps < STEP_LIMIT) {
		for (unsigned i = search->found_length; i--;)
			add_jump(search->symbols, search->found[i], frames);
	} else {
		/* Which way it went is unknown, but not where it began. */
		function.line = 0;
		g_array_append_val(frames, function);
	}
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

		if (jumps_of(&search, first))
			recover(&search, first, frames);
	}
	for (unsigned i = 0; i < frames->len; i++)
		g_array_index(frames, struct frame, i).tail_call = true;
	return symbols_pack_frames(frames);
}
