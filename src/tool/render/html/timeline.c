#include "tool/render/html/timeline.h"

#include "common/live_format.h"
#include "tool/base/table.h"

/*
 * The series that change most overall are listed, and so are those that lead in any one interval: a slow leak is small
 * beside a program's start, and yet all that happens later.
 */
enum { OVERALL_LEADERS = 500, INTERVAL_LEADERS = 5 };

/* What is not listed at one grain is summed at the next. So a line is named even if each of its many stacks is small.
 */
enum grain { GRAIN_STACK, GRAIN_LINE, GRAIN_REST, GRAINS };

struct series {
	const struct stack *stack; /* of a line, one of its stacks; NULL for the rest */
	double activity;           /* the sum of the sizes of its changes */
	bool is_listed;
	json_t *changes;
	struct series *coarser; /* what it is part of, once that is known */
};

struct change {
	struct series *series;
	uint64_t interval;
	int64_t bytes, blocks;
};

/* The series of one grain, with one change for each series and interval. */
struct sums {
	GPtrArray *series, *changes;
	GHashTable *series_by_key, *changes_by_interval;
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

static struct sums new_sums(void)
{
	return (struct sums){ g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free),
			      g_hash_table_new(NULL, NULL), table_new(NULL) };
}

static void clear_sums(struct sums *sums)
{
	g_ptr_array_unref(sums->series);
	g_ptr_array_unref(sums->changes);
	g_hash_table_unref(sums->series_by_key);
	g_hash_table_unref(sums->changes_by_interval);
}

static struct series *series_of(struct sums *sums, const void *key, const struct stack *stack)
{
	struct series *series = g_hash_table_lookup(sums->series_by_key, key);

	if (!series) {
		g_ptr_array_add(sums->series, series = g_memdup2(&(struct series){ stack }, sizeof *series));
		g_hash_table_insert(sums->series_by_key, (void *)key, series);
	}
	return series;
}

static void add_change(struct sums *sums, struct change change)
{
	struct key key = KEY(change.series, change.interval);
	struct change *sum = table_find(sums->changes_by_interval, key);

	if (sum) {
		figure_add(&sum->bytes, change.bytes);
		figure_add(&sum->blocks, change.blocks);
	} else {
		g_ptr_array_add(sums->changes,
				table_put(sums->changes_by_interval, key, g_memdup2(&change, sizeof change)));
	}
}

static struct sums sum_by_stack(const struct model *model, const struct process_profile *profile)
{
	struct sums sums = new_sums();

	for (unsigned i = 0; i < profile->changes->len; i++) {
		const struct process_change *row = &g_array_index(profile->changes, struct process_change, i);
		const struct stack *stack = contexts_stack(model->contexts, row->context);

		add_change(&sums, (struct change){ series_of(&sums, stack, stack), row->time / profile->interval,
						   row->bytes, row->blocks });
	}
	return sums;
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

/* Gives the listed series their changes, and returns the others' at the next grain. */
static struct sums distribute(const struct sums *sums, enum grain grain)
{
	struct sums rest = new_sums();

	/* In this order, a line is shown with the most active of its stacks. */
	for (unsigned i = 0; i < sums->series->len; i++) {
		struct series *series = sums->series->pdata[i];
		const struct stack *stack = grain == GRAIN_STACK ? series->stack : NULL;

		if (!series->is_listed)
			series->coarser = series_of(&rest, stack ? stack_origin_frame(stack) : NULL, stack);
	}
	for (unsigned i = 0; i < sums->changes->len; i++) {
		const struct change *change = sums->changes->pdata[i];

		if (change->series->is_listed)
			append_change(change->series, change);
		else
			add_change(&rest, (struct change){ change->series->coarser, change->interval, change->bytes,
							   change->blocks });
	}
	return rest;
}

static json_t *series_value(struct html_writer *writer, struct html_flame *flame, const struct series *series,
			    enum grain grain)
{
	unsigned node =
		grain == GRAIN_STACK ? html_flame_node(flame, series->stack) : html_flame_rest(flame, series->stack);

	return json_pack("{s:o, s:b, s:i, s:o}", "stack", html_stacks_add(writer->stacks, series->stack), "is_sum",
			 grain != GRAIN_STACK, "node", (int)node, "changes", series->changes);
}

json_t *html_timeline_growth(struct html_writer *writer, struct html_flame *flame,
			     const struct process_profile *profile)
{
	if (!profile->interval)
		return json_null();
	struct sums sums = sum_by_stack(writer->report->input.model, profile);
	json_t *list = json_array();

	for (enum grain grain = 0; grain < GRAINS; grain++) {
		choose_leaders(sums.changes, sums.series);

		struct sums rest = distribute(&sums, grain);

		for (unsigned i = 0; i < sums.series->len; i++)
			if (((struct series *)sums.series->pdata[i])->changes)
				json_array_append_new(list, series_value(writer, flame, sums.series->pdata[i], grain));
		clear_sums(&sums);
		sums = rest;
	}
	clear_sums(&sums);
	return json_pack("{s:o, s:o}", "interval", json_values_count(profile->interval), "series", list);
}
