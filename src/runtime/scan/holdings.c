#include "runtime/scan/holdings.h"

#include "runtime/os/process.h"
#include "runtime/record/counters.h"
#include "runtime/record/tree.h"

/* Past these, paths skip links, so that the forest stays in proportion to the number of sites. */
enum { LONGEST_PATH = 24, CROWDED = 1 << 17 };

static struct trace_retention_node *holding_at(const struct holdings *holdings, holding_id id)
{
	return (struct trace_retention_node *)holdings->list.items + id - 1;
}

void holdings_set_root(struct holdings *holdings, struct trace_root root)
{
	holdings->root = root;
}

static uint32_t current_root(struct holdings *holdings)
{
	struct trace_root *stored = holdings->root.id ? NULL : VECTOR_PUSH(&holdings->roots, struct trace_root);

	if (stored) {
		holdings->root.id = (uint32_t)holdings->roots.count;
		*stored = holdings->root;
	}
	return holdings->root.id;
}

static uint64_t key_of(holding_id parent, uint32_t root, enum leak_kind kind, context_id site)
{
	return (uint64_t)(parent ? parent : root) << 32 | (uint64_t)!parent << 31 | (uint64_t)kind << 29 | site;
}

static holding_id create(struct holdings *holdings, holding_id parent, uint32_t root, enum leak_kind kind,
			 context_id site)
{
	holding_id id = (holding_id)map_get(&holdings->by_key, key_of(parent, root, kind, site));
	struct trace_retention_node *holding = id ? NULL : VECTOR_PUSH(&holdings->list, struct trace_retention_node);

	if (holding) {
		id = (holding_id)holdings->list.count;
		*holding = (struct trace_retention_node){
			.id = id, .parent = parent, .root = root, .site = site, .kind = kind
		};
		map_put(&holdings->by_key, key_of(parent, root, kind, site), id);
	}
	return id;
}

static holding_id find_place(struct holdings *holdings, holding_id parent, uint32_t root, enum leak_kind kind,
			     context_id site)
{
	holding_id top = 0;
	size_t length = 0;

	for (holding_id id = parent; id; id = holding_at(holdings, id)->parent, length++) {
		if (holding_at(holdings, id)->site == site && holding_at(holdings, id)->kind == kind)
			return id;
		top = id;
	}
	if (holdings->list.count >= CROWDED)
		parent = top;
	else if (length >= LONGEST_PATH)
		parent = holding_at(holdings, parent)->parent;
	return create(holdings, parent, root, kind, site);
}

static void count(struct trace_retention_node *holding, size_t size)
{
	holding->amount.blocks++;
	holding->amount.bytes += size;
	holding->estimate = settings.sample ? holding->estimate : holding->amount;
	if (settings.sample && tree_is_sampled(holding->site)) {
		double weight = counters_sample_weight(size);
		/* Rounding up as often as the fraction says keeps the sum unbiased. */
		double dither = (double)(hash_word(holding->amount.blocks + holding->id) >> 11) / 0x1p53;

		holding->estimate.blocks += (uint64_t)(weight + dither);
		holding->estimate.bytes += (uint64_t)(weight * (double)size);
	}
}

holding_id holdings_add(struct holdings *holdings, holding_id parent, enum leak_kind kind, const struct block *block)
{
	holdings->totals[kind].blocks++;
	holdings->totals[kind].bytes += block->size;
	if (kind == LEAK_REACHABLE && !holdings->with_reachable)
		return 0;
	uint32_t root = parent || kind == LEAK_DEFINITE || !holdings->with_reachable ? 0 : current_root(holdings);
	uint64_t key = key_of(parent, root, kind, block->site);

	if (key != holdings->last_key) {
		holding_id id = (holding_id)map_get(&holdings->by_key, key);

		if (!id) {
			id = find_place(holdings, parent, root, kind, block->site);
			map_put(&holdings->by_key, key, id);
		}
		holdings->last_key = key;
		holdings->last_id = id;
	}
	if (holdings->last_id)
		count(holding_at(holdings, holdings->last_id), block->size);
	return holdings->last_id;
}

void holdings_link(struct holdings *holdings, holding_id holding, context_id site)
{
	uint64_t key = (uint64_t)holding << 32 | site;

	if (!holding || map_get(&holdings->known_links, key) || !map_put(&holdings->known_links, key, 1))
		return;
	struct trace_link *link = VECTOR_PUSH(&holdings->links, struct trace_link);

	if (link)
		*link = (struct trace_link){ holding, site };
}

void holdings_free(struct holdings *holdings)
{
	vector_free(&holdings->list);
	vector_free(&holdings->roots);
	vector_free(&holdings->links);
	map_free(&holdings->by_key);
	map_free(&holdings->known_links);
}
