#include "tool/model/growth.h"

#include "tool/base/table.h"
#include "tool/symbols/names.h"

#include <inttypes.h>

struct matcher {
	GHashTable *old_builds, *new_builds; /* sets of build ids */
	GStringChunk *spellings;             /* equal ones are the same pointer, whichever model they came from */
	GHashTable *by_frame;
	GHashTable *contexts; /* a tree of struct change, by parent and spelling */
	struct growth growth;
};

static GHashTable *builds_of(const GPtrArray *usages)
{
	GHashTable *builds = g_hash_table_new(g_str_hash, g_str_equal);
	const struct module *last = NULL;

	for (unsigned i = 0; i < usages->len; i++) {
		const struct stack *stack = ((struct usage *)usages->pdata[i])->stack;

		for (unsigned at = 0; at < stack->count; at++) {
			const struct module *module = stack->frames[at]->module;

			if (module && module != last && module->build_id)
				g_hash_table_add(builds, (void *)module->build_id);
			last = module;
		}
	}
	return builds;
}

static char *spell(const struct matcher *matcher, const struct frame *frame)
{
	const char *build = frame->module ? frame->module->build_id : NULL;

	if (build && g_hash_table_contains(matcher->old_builds, build) &&
	    g_hash_table_contains(matcher->new_builds, build))
		return g_strdup_printf("%s %s %" PRIu64, build, frame->function ? frame->function : "",
				       frame->line ? frame->line : frame->offset);
	if (frame->name)
		return names_portable(frame->name);
	return g_strdup_printf("[%s]", frame->module ? frame->module->name : "");
}

static const char *spelling_of(struct matcher *matcher, const struct frame *frame)
{
	char *spelling = g_hash_table_lookup(matcher->by_frame, frame);

	if (!spelling) {
		g_autofree char *text = spell(matcher, frame);

		spelling = g_string_chunk_insert_const(matcher->spellings, text);
		g_hash_table_insert(matcher->by_frame, (void *)frame, spelling);
	}
	return spelling;
}

static struct change *change_at(struct matcher *matcher, const struct stack *stack)
{
	struct change *change = NULL;

	for (unsigned i = 0; i == 0 || i < stack->count; i++) {
		struct key key = KEY(change, stack->count ? spelling_of(matcher, stack->frames[i]) : NULL);

		change = table_find(matcher->contexts, key);
		if (!change)
			change = table_put(matcher->contexts, key, g_new0(struct change, 1));
	}
	return change;
}

static void count(struct change *change, const struct usage *usage, bool is_new)
{
	figure_add(is_new ? &change->after : &change->before, usage->amount);
	figure_add(is_new ? &change->blocks_after : &change->blocks_before, usage->blocks);
}

static void add_usages(struct matcher *matcher, const GPtrArray *usages, bool is_new, GPtrArray *seen)
{
	for (unsigned i = 0; i < usages->len; i++) {
		const struct usage *usage = usages->pdata[i];
		struct change *change = change_at(matcher, usage->stack);

		if (!change->stack) {
			change->stack = usage->stack;
			g_ptr_array_add(seen, change);
		}
		count(change, usage, is_new);
		count(&matcher->growth.total, usage, is_new);
	}
}

static int by_growth(const void *first, const void *second)
{
	int64_t left = change_amount(*(void *const *)first), right = change_amount(*(void *const *)second);

	if (left == right)
		return table_descending_signed(change_blocks(*(void *const *)first),
					       change_blocks(*(void *const *)second));
	return table_descending_signed(left, right);
}

static struct growth compare(const GPtrArray *before, const GPtrArray *after)
{
	g_autoptr(GPtrArray) seen = g_ptr_array_new();
	g_autoptr(GHashTable) old_builds = builds_of(before);
	g_autoptr(GHashTable) new_builds = builds_of(after);
	g_autoptr(GStringChunk) spellings = g_string_chunk_new(1 << 16);
	g_autoptr(GHashTable) by_frame = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) contexts = table_new(g_free);
	struct matcher matcher = { old_builds, new_builds, spellings, by_frame, contexts };

	matcher.growth.changes = g_ptr_array_new_with_free_func(g_free);
	add_usages(&matcher, after, true, seen);
	add_usages(&matcher, before, false, seen);
	for (unsigned i = 0; i < seen->len; i++)
		if (change_amount(seen->pdata[i]) || change_blocks(seen->pdata[i]))
			g_ptr_array_add(matcher.growth.changes, g_memdup2(seen->pdata[i], sizeof(struct change)));
	g_ptr_array_sort(matcher.growth.changes, by_growth);
	return matcher.growth;
}

struct growth growth_between(const struct model *older, const struct model *newer, enum measure measure)
{
	g_autoptr(GPtrArray) before = usage_by_stack(older, measure);
	g_autoptr(GPtrArray) after = usage_by_stack(newer, measure);

	return compare(before, after);
}

struct growth growth_of_rows(const struct model *older, const struct model *newer, enum row_kind kind)
{
	g_autoptr(GPtrArray) before = memory_rows_of_kind(older, kind);
	g_autoptr(GPtrArray) after = memory_rows_of_kind(newer, kind);

	return compare(before, after);
}

void growth_clear(struct growth *growth)
{
	g_clear_pointer(&growth->changes, g_ptr_array_unref);
}
