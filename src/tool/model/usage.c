#include "tool/model/usage.h"

#include "tool/base/table.h"

static int64_t blocks_of(const struct site *site, enum measure measure)
{
	uint64_t lost = site->held[LEAK_DEFINITE].blocks + site->held[LEAK_INDIRECT].blocks;

	if (measure_finding(measure))
		return (int64_t)site->resources[measure - MEASURE_DESCRIPTORS].blocks;
	switch (measure) {
	case MEASURE_LEAKED:
		return (int64_t)lost;
	case MEASURE_LIVE:
		if (!site->allocated.blocks && !site->freed.blocks)
			return (int64_t)(lost + site->held[LEAK_POSSIBLE].blocks + site->held[LEAK_REACHABLE].blocks);
		return (int64_t)(site->allocated.blocks - site->freed.blocks);
	case MEASURE_PEAK:
		return site->peak_blocks;
	case MEASURE_SHORT_LIVED:
		return (int64_t)site->short_lived;
	default:
		return (int64_t)site->allocated.blocks;
	}
}

static int by_amount(const void *first, const void *second)
{
	const struct usage *left = *(void *const *)first, *right = *(void *const *)second;

	return table_descending_signed(left->amount, right->amount);
}

GPtrArray *usage_by_stack(const struct model *model, enum measure measure)
{
	g_autoptr(GHashTable) index = g_hash_table_new(NULL, NULL);
	const GPtrArray *sites = model->profile->sites;
	GPtrArray *usages = g_ptr_array_new_with_free_func(g_free);

	for (unsigned i = 0; i < sites->len; i++) {
		const struct site *site = sites->pdata[i];
		int64_t amount = tree_measure(site, measure), blocks = blocks_of(site, measure);

		if (!amount && !blocks)
			continue;
		const struct stack *stack = contexts_stack(model->contexts, site->context);
		struct usage *usage = g_hash_table_lookup(index, stack);

		if (!usage) {
			usage = g_new0(struct usage, 1);
			usage->stack = stack;
			g_hash_table_insert(index, (void *)stack, usage);
			g_ptr_array_add(usages, usage);
		}
		figure_add(&usage->amount, amount);
		figure_add(&usage->blocks, blocks);
	}
	/* A running process may have counted a free before another thread counted the allocation. */
	for (unsigned i = usages->len; i--;) {
		struct usage *usage = usages->pdata[i];

		usage->blocks = MAX(usage->blocks, 0);
		if (usage->amount < 0 || (!usage->amount && !usage->blocks))
			g_ptr_array_remove_index_fast(usages, i);
	}
	g_ptr_array_sort(usages, by_amount);
	return usages;
}
