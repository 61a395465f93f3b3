#include "runtime/scan/retention.h"

#include "runtime/base/process.h"
#include "runtime/record/counters.h"
#include "runtime/record/keep.h"
#include "runtime/record/tree.h"

/* Past these, paths skip links, so that the forest stays in proportion to the number of sites. */
enum { LONGEST_PATH = 24, CROWDED = 1 << 17 };

static struct trace_retention_node *node_at(const struct retention *retention, retention_id id)
{
	return (struct trace_retention_node *)retention->list.items + id - 1;
}

void retention_set_root(struct retention *retention, struct trace_root root)
{
	retention->root = root;
}

static uint32_t current_root(struct retention *retention)
{
	struct trace_root *stored = retention->root.id ? NULL : VECTOR_PUSH(&retention->roots, struct trace_root);

	if (stored) {
		retention->root.id = (uint32_t)retention->roots.count;
		*stored = retention->root;
	}
	return retention->root.id;
}

static uint64_t key_of(retention_id parent, uint32_t root, enum leak_kind kind, context_id site)
{
	return (uint64_t)(parent ? parent : root) << 32 | (uint64_t)!parent << 31 | (uint64_t)kind << 29 | site;
}

static retention_id create(struct retention *retention, retention_id parent, uint32_t root, enum leak_kind kind,
			   context_id site)
{
	retention_id id = (retention_id)map_get(&retention->by_key, key_of(parent, root, kind, site));
	struct trace_retention_node *node = id ? NULL : VECTOR_PUSH(&retention->list, struct trace_retention_node);

	if (node) {
		id = (retention_id)retention->list.count;
		*node = (struct trace_retention_node){
			.id = id, .parent = parent, .root = root, .site = site, .kind = kind
		};
		map_put(&retention->by_key, key_of(parent, root, kind, site), id);
	}
	return id;
}

static retention_id find_place(struct retention *retention, retention_id parent, uint32_t root, enum leak_kind kind,
			       context_id site)
{
	retention_id top = 0;
	size_t length = 0;

	for (retention_id id = parent; id; id = node_at(retention, id)->parent, length++) {
		if (node_at(retention, id)->site == site && node_at(retention, id)->kind == kind)
			return id;
		top = id;
	}
	if (retention->list.count >= CROWDED)
		parent = top;
	else if (length >= LONGEST_PATH)
		parent = node_at(retention, parent)->parent;
	return create(retention, parent, root, kind, site);
}

static void count(struct trace_retention_node *node, size_t size)
{
	node->amount.blocks++;
	node->amount.bytes += size;
	node->estimate = settings.sample ? node->estimate : node->amount;
	if (settings.sample && tree_is_sampled(node->site)) {
		double weight = counters_sample_weight(size);
		/* Rounding up as often as the fraction says keeps the sum unbiased. */
		double dither = (double)(hash_word(node->amount.blocks + node->id) >> 11) / 0x1p53;

		node->estimate.blocks += (uint64_t)(weight + dither);
		node->estimate.bytes += (uint64_t)(weight * (double)size);
	}
}

ALWAYS_INLINE retention_id node_for(struct retention *retention, retention_id parent, enum leak_kind kind,
				    const struct block *block)
{
	uint32_t root = parent || kind == LEAK_DEFINITE || !retention->with_reachable ? 0 : current_root(retention);
	context_id site = keep_site(block->site);
	uint64_t key = key_of(parent, root, kind, site);

	if (key != retention->last_key) {
		retention_id id = (retention_id)map_get(&retention->by_key, key);

		if (!id) {
			id = find_place(retention, parent, root, kind, site);
			map_put(&retention->by_key, key, id);
		}
		retention->last_key = key;
		retention->last_id = id;
	}
	return retention->last_id;
}

retention_id retention_add(struct retention *retention, retention_id parent, enum leak_kind kind,
			   const struct block *block)
{
	retention->totals[kind].blocks++;
	retention->totals[kind].bytes += block->size;
	if (kind == LEAK_REACHABLE && !retention->with_reachable)
		return 0;
	if (kind == LEAK_DEFINITE && retention->on_definite)
		retention->on_definite(block);
	retention_id node = node_for(retention, parent, kind, block);

	if (node)
		count(node_at(retention, node), block->size);
	return node;
}

static struct trace_pointer *pointer_of(struct retention *retention, retention_id node)
{
	while (retention->pointers.count < node) {
		struct trace_pointer *added = VECTOR_PUSH(&retention->pointers, struct trace_pointer);

		if (!added)
			return NULL;
		*added = (struct trace_pointer){ (uint32_t)retention->pointers.count };
	}
	return node ? (struct trace_pointer *)retention->pointers.items + node - 1 : NULL;
}

/* A new node's first block is counted along with its pointer. */
retention_id retention_add_inherited(struct retention *retention, retention_id parent, const struct block *block)
{
	retention_id node = node_for(retention, parent, LEAK_REACHABLE, block);

	if (node && !retention_lacks_pointer(retention, node))
		pointer_of(retention, node)->inherited++;
	return node;
}

void retention_set_pointer(struct retention *retention, retention_id node, const struct block *holder, uintptr_t place,
			   bool is_to_start)
{
	struct trace_pointer *pointer = pointer_of(retention, node);
	retention_id parent = node_at(retention, node)->parent;

	if (!pointer)
		return;
	pointer->inherited = !node_at(retention, node)->amount.blocks;
	pointer->flags = is_to_start ? POINTER_TO_START : 0;
	/* A path that skips a step has another parent. */
	if (holder && parent && node_at(retention, parent)->site == keep_site(holder->site)) {
		pointer->flags |= POINTER_HAS_OFFSET;
		pointer->offset = place - holder->address;
	}
}

void retention_link(struct retention *retention, retention_id node, context_id site)
{
	site = keep_site(site);
	uint64_t key = (uint64_t)node << 32 | site;

	if (!node || map_get(&retention->known_links, key) || !map_put(&retention->known_links, key, 1))
		return;
	struct trace_link *link = VECTOR_PUSH(&retention->links, struct trace_link);

	if (link)
		*link = (struct trace_link){ node, site };
}

void retention_free(struct retention *retention)
{
	vector_free(&retention->list);
	vector_free(&retention->roots);
	vector_free(&retention->links);
	vector_free(&retention->pointers);
	vector_free(&retention->variables);
	map_free(&retention->by_key);
	map_free(&retention->known_links);
}
