#include "tool/render/html/timeline.h"

#include "common/live_format.h"
#include "tool/base/table.h"

/*
 * The stacks that change most overall are listed, and so are those that lead in any one interval: a slow leak is small
 * beside a program's start, and yet all that happens later.
 */
enum { OVERALL_LEADERS = 500, INTERVAL_LEADERS = 5 };

struct series {
	const struct stack *stack;
	double activity; /* the sum of the sizes of its changes */
	bool is_listed;
	json_t *changes;
};

struct change {
	struct series *series;
	uint64_t interval;
	int64_t bytes, blocks;
};

json_t *html_timeline_moments(const struct process_profile *profile)
{
	json_t *moments = json_array();

	for (unsigned i = 0; i < profile->timeline->len; i++) {
		const struct trace_moment *moment = &g_array_index(profile->timeline, struct trace_moment, i);

		json_array_append_new(moments, json_values_count(moment->time));
		json_array_append_new(moments, json_values_count(moment->live.bytes));
		json_array_append_new(moments, json_values_count(moment->live.blocks));
	}
	return moments;
}

/* One change for each stack and interval. Adds the stacks to `all`. */
static GPtrArray *sum_changes(const struct model *model, const struct process_profile *profile, GPtrArray *all)
{
	g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) by_interval = table_new(NULL);
	GPtrArray *changes = g_ptr_array_new_with_free_func(g_free);

	for (unsigned i = 0; i < profile->changes->len; i++) {
		const struct process_change *row = &g_array_index(profile->changes, struct process_change, i);
		const struct stack *stack = contexts_stack(model->contexts, row->context);
		struct change wanted = { g_hash_table_lookup(by_stack, stack), row->time / profile->interval };

		if (!wanted.series) {
			g_ptr_array_add(all, wanted.series = g_new0(struct series, 1));
			g_hash_table_insert(by_stack, (void *)(wanted.series->stack = stack), wanted.series);
		}
		struct change *change = table_find(by_interval, KEY(stack, wanted.interval));

		if (!change) {
			change = table_put(by_interval, KEY(stack, wanted.interval), g_memdup2(&wanted, sizeof wanted));
			g_ptr_array_add(changes, change);
		}
		figure_add(&change->bytes, row->bytes);
		figure_add(&change->blocks, row->blocks);
	}
	return changes;
}

static int by_interval_and_growth(const void *first, const void *second)
{
	const struct change *left = *(void *const *)first, *right = *(void *const *)second;

	return left->interval != right->interval ? -table_descending(left->interval, right->interval)
						 : table_descending_signed(left->bytes, right->bytes);
}

static int by_activity(const void *first, const void *second)
{
	const struct series *left = *(void *const *)first, *right = *(void *const *)second;

	return (left->activity < right->activity) - (left->activity > right->activity);
}

static bool is_in_interval(const GPtrArray *changes, unsigned position, uint64_t interval)
{
	return position < changes->len && ((struct change *)changes->pdata[position])->interval == interval;
}

/* Sorts both arrays. */
static void choose_leaders(GPtrArray *changes, GPtrArray *all)
{
	g_ptr_array_sort(changes, by_interval_and_growth);
	for (unsigned i = 0; i < changes->len; i++) {
		const struct change *change = changes->pdata[i];
		unsigned further_out = change->bytes > 0 ? i - INTERVAL_LEADERS : i + INTERVAL_LEADERS;

		change->series->activity += ABS((double)change->bytes);
		change->series->is_listed |= change->bytes && !is_in_interval(changes, further_out, change->interval);
	}
	g_ptr_array_sort(all, by_activity);
	for (unsigned i = 0; i < MIN(all->len, OVERALL_LEADERS); i++)
		((struct series *)all->pdata[i])->is_listed = true;
}

static void append_change(struct series *series, const struct change *change)
{
	if (!change->bytes && !change->blocks)
		return;
	series->changes = series->changes ? series->changes : json_array();
	json_array_append_new(series->changes, json_values_count(change->interval));
	json_array_append_new(series->changes, json_integer(change->bytes));
	json_array_append_new(series->changes, change->blocks % BLOCK_UNIT
						       ? json_real((double)change->blocks / BLOCK_UNIT)
						       : json_integer(change->blocks / BLOCK_UNIT));
}

static void distribute(const GPtrArray *changes, struct series *rest)
{
	struct change others = { 0 };

	for (unsigned i = 0; i < changes->len; i++) {
		const struct change *change = changes->pdata[i];

		if (change->series->is_listed) {
			append_change(change->series, change);
		} else {
			figure_add(&others.bytes, change->bytes);
			figure_add(&others.blocks, change->blocks);
		}
		if (!is_in_interval(changes, i + 1, change->interval)) {
			others.interval = change->interval;
			append_change(rest, &others);
			others = (struct change){ 0 };
		}
	}
}

json_t *html_timeline_growth(struct html_writer *writer, struct html_flame *flame,
			     const struct process_profile *profile)
{
	if (!profile->interval)
		return json_null();
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) changes = sum_changes(writer->report->input.model, profile, all);
	json_t *list = json_array();

	choose_leaders(changes, all);
	g_ptr_array_add(all, g_new0(struct series, 1));
	distribute(changes, all->pdata[all->len - 1]);
	for (unsigned i = 0; i < all->len; i++) {
		const struct series *series = all->pdata[i];

		if (series->changes)
			json_array_append_new(list, json_pack("{s:o, s:i, s:o}", "stack",
							      html_stacks_add(writer->stacks, series->stack), "node",
							      (int)html_flame_node(flame, series->stack), "changes",
							      series->changes));
	}
	return json_pack("{s:o, s:o}", "interval", json_values_count(profile->interval), "series", list);
}
