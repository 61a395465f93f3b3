#include "tool/render/shared/describe_usage.h"

#include "tool/render/shared/source.h"

#include <inttypes.h>
#include <string.h>

struct words describe_difference(int64_t difference, bool in_bytes)
{
	uint64_t distance = difference < 0 ? -(uint64_t)difference : (uint64_t)difference;
	const char *sign = difference < 0 ? "-" : "+";
	struct words words;

	g_snprintf(words.text, sizeof words.text, "%s%s", difference ? sign : "",
		   in_bytes ? SIZE(distance) : NUMBER(distance));
	return words;
}

static char *describe_global(const struct retention *retention, const struct named_root *named_root)
{
	const struct definition *definition = retention_definition(retention, named_root);
	const char *module = named_root->root->module ? named_root->root->module->name : "?";

	if (definition)
		return g_strdup_printf("global %s (%s:%u)", named_root->variable, source_short_path(definition->file),
				       definition->line);
	if (named_root->variable)
		return g_strdup_printf("global %s (%s)", named_root->variable, module);
	return g_strdup_printf("global %s+0x%" PRIx64, module, named_root->root->address);
}

char *describe_root(const struct retention *retention, const struct named_root *named_root)
{
	static const char *const names[] = {
		[ROOT_STACK] = "the stack",
		[ROOT_TLS] = "the thread-local storage",
		[ROOT_MAPPING] = "a mapping that the program made",
		[ROOT_LOADER] = "the dynamic loader",
		[ROOT_UNTRACKED] = "blocks that were inherited, ignored or allocated while paused",
		[ROOT_REGION] = "a registered root region",
	};
	const struct root *root = named_root->root;

	if (!root)
		return g_strdup("an unknown root");
	if (root->kind == ROOT_GLOBAL)
		return describe_global(retention, named_root);
	if (root->kind != ROOT_STACK && root->kind != ROOT_TLS)
		return g_strdup(names[root->kind]);
	if (root->thread)
		return g_strdup_printf("%s of thread %d (%s)", names[root->kind], root->tid, root->thread->name);
	return g_strdup_printf("%s of thread %d", names[root->kind], root->tid);
}

static char *describe_step(const struct retention_path *path, bool is_end)
{
	/* Unsampled blocks have no estimate, but are still a step of the path. */
	struct trace_amount amount = path->estimate.blocks ? path->estimate : path->amount;
	g_autofree char *origin =
		path->site->origin ? describe_function(path->site->origin, true) : describe_origin(path->site->stack);
	bool is_interior = path->interior.blocks > amount.blocks / 2;

	if (path->inherited && !is_end)
		return g_strdup_printf("%s from %s", COUNT(path->inherited, "inherited block"), origin);
	if (is_end)
		return g_strdup_printf("%s, %s, from %s%s", COUNT(amount.blocks, "block"), SIZE(amount.bytes), origin,
				       is_interior ? " (by interior pointers)" : "");
	return g_strdup_printf("%s from %s", COUNT(amount.blocks, "block"), origin);
}

GPtrArray *describe_path(const struct retention *retention, const struct retention_path *end)
{
	GPtrArray *steps = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(steps, describe_root(retention, end->named_root));
	for (const struct retention_path *path = end; path; path = path->parent)
		g_ptr_array_insert(steps, 1, describe_step(path, path == end));
	return steps;
}

char *describe_member(const struct retention_path *end)
{
	const struct retention_path *named = end;

	while (named && !named->member)
		named = named->parent;
	/* The bare name of a global is on the path already. */
	if (!named || (!named->parent && !strpbrk(named->member, ".[")))
		return NULL;
	return g_strdup_printf("%s %s", named == end ? "held in" : "reached through", named->member);
}

static char *describe_maker(const struct stack *stack)
{
	const struct frame *origin = stack_origin_frame(stack);

	return origin ? describe_function(origin, true) : describe_origin(stack);
}

GPtrArray *describe_mapping_path(const struct retention *retention, const struct retention_mapping *mapping)
{
	GPtrArray *steps = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *maker = describe_maker(mapping->stack);

	g_ptr_array_add(steps, describe_root(retention, &mapping->named_root));
	if (mapping->holders[MAPPING_HOLDERS - 1])
		g_ptr_array_add(steps, g_strdup("..."));
	for (size_t i = MAPPING_HOLDERS; i--;) {
		g_autofree char *holder = mapping->holders[i] ? describe_maker(mapping->holders[i]) : NULL;

		if (holder)
			g_ptr_array_add(steps, g_strconcat("memory from ", holder, NULL));
	}
	g_ptr_array_add(steps, g_strdup_printf("%s, %s, from %s", COUNT(mapping->amount.blocks, "mapping"),
					       SIZE(mapping->amount.bytes), maker));
	return steps;
}
