/* Turns the shares that the findings have gathered into their lists of tests. */
#include "tool/gate/steps.h"

#include "tool/base/table.h"
#include "tool/model/runners.h"

#include <string.h>

static int by_size(const void *first, const void *second)
{
	const struct test_share *left = first, *right = second;
	int order = table_descending(left->amount.bytes, right->amount.bytes);

	order = order ? order : table_descending(left->amount.blocks, right->amount.blocks);
	return order ? order : strcmp(left->name, right->name);
}

static void sum_by_name(void *runners, GArray **tests)
{
	g_autoptr(GArray) shares = g_steal_pointer(tests);

	if (!shares)
		return;
	g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < shares->len; i++) {
		const struct test_share *share = &g_array_index(shares, struct test_share, i);
		const char *name = share->name ? share->name : runners_test_of(runners, share->process);
		unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, name));

		if (position && *tests) {
			amount_add(&g_array_index(*tests, struct test_share, position - 1).amount, share->amount);
		} else if (name) {
			tests_add(tests, name, NULL, share->amount);
			g_hash_table_insert(positions, (void *)name, GUINT_TO_POINTER((*tests)->len));
		}
	}
	if (*tests)
		g_array_sort(*tests, by_size);
}

/* Calls function(data, &tests) for every finding. */
static void each_list(const struct report *report, void (*function)(void *data, GArray **tests), void *data)
{
	for (unsigned i = 0; i < report->all_leaks->len; i++)
		function(data, &((struct leak *)report->all_leaks->pdata[i])->tests);
	for (unsigned i = 0; i < report->errors->len; i++)
		function(data, &((struct error_finding *)report->errors->pdata[i])->tests);
	for (unsigned i = 0; i < report->resources->len; i++)
		function(data, &((struct resource_finding *)report->resources->pdata[i])->tests);
	for (unsigned i = 0; i < report->crashes->len; i++)
		function(data, &((struct crash_finding *)report->crashes->pdata[i])->tests);
}

void tests_name(struct report *report)
{
	struct runners *runners = runners_new(report->input.model);

	each_list(report, sum_by_name, runners);
	runners_free(runners);
}

static void free_list(G_GNUC_UNUSED void *unused, GArray **tests)
{
	g_clear_pointer(tests, g_array_unref);
}

void tests_free(struct report *report)
{
	each_list(report, free_list, NULL);
}
