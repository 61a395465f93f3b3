#include "tool/events/summary.h"

#include "tool/base/table.h"

#include <string.h>

static void free_tally(void *tally)
{
	g_free(((struct tally *)tally)->name);
	g_free(tally);
}

static void clear_grouping(void *grouping)
{
	g_hash_table_unref(((struct grouping *)grouping)->groups);
}

struct summary *summary_new(void)
{
	struct summary *summary = g_new0(struct summary, 1);

	summary->groupings = g_array_new(false, false, sizeof(struct grouping));
	g_array_set_clear_func(summary->groupings, clear_grouping);
	return summary;
}

void summary_free(struct summary *summary)
{
	g_array_unref(summary->groupings);
	g_free(summary);
}

void summary_group_by(struct summary *summary, const char *title, enum log_column column)
{
	struct grouping grouping = { title, column, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_tally) };

	g_array_append_val(summary->groupings, grouping);
}

static struct tally *tally_named(struct grouping *grouping, const char *name)
{
	struct tally *tally = grouping->last;

	if ((tally && strcmp(tally->name, name) == 0) || (tally = g_hash_table_lookup(grouping->groups, name)))
		return tally;
	if (g_hash_table_size(grouping->groups) >= SUMMARY_GROUP_LIMIT && strcmp(name, "(other)") != 0)
		return tally_named(grouping, "(other)");
	tally = g_new0(struct tally, 1);
	tally->name = g_strdup(name);
	g_hash_table_insert(grouping->groups, tally->name, tally);
	return tally;
}

static void count(struct tally *tally, const struct log_entry *entry)
{
	struct flow *blocks = entry->is_pooled ? &tally->pools : &tally->heap;
	struct trace_amount *const totals[LOG_EVENTS] = {
		[LOG_ALLOCATE] = &blocks->in,        [LOG_FREE] = &blocks->out,       [LOG_CREATE] = &tally->objects.in,
		[LOG_DESTROY] = &tally->objects.out, [LOG_ENTER] = &tally->scopes.in, [LOG_EXIT] = &tally->scopes.out
	};

	tally->events++;
	if (totals[entry->event]) {
		totals[entry->event]->blocks++;
		totals[entry->event]->bytes += entry->bytes;
	}
}

void summary_add(struct summary *summary, const struct log_entry *entry)
{
	count(&summary->all, entry);
	summary->heap_peak = MAX(summary->heap_peak, entry->heap_peak);
	summary->resident_peak = MAX(summary->resident_peak, entry->resident);
	for (unsigned i = 0; i < summary->groupings->len; i++) {
		struct grouping *grouping = &g_array_index(summary->groupings, struct grouping, i);

		grouping->last = tally_named(grouping, entry->cells[grouping->column]);
		count(grouping->last, entry);
	}
}

static uint64_t bytes_in(const struct tally *tally)
{
	return tally->heap.in.bytes + tally->pools.in.bytes + tally->objects.in.bytes;
}

static int by_bytes(const void *first, const void *second)
{
	const struct tally *left = *(void *const *)first, *right = *(void *const *)second;
	int order = table_descending(bytes_in(left), bytes_in(right));

	return order ? order : strcmp(left->name, right->name);
}

GPtrArray *summary_list(const struct grouping *grouping)
{
	GPtrArray *list = g_ptr_array_new();
	GHashTableIter groups;

	g_hash_table_iter_init(&groups, grouping->groups);
	for (void *tally; g_hash_table_iter_next(&groups, NULL, &tally);)
		g_ptr_array_add(list, tally);
	g_ptr_array_sort(list, by_bytes);
	return list;
}
