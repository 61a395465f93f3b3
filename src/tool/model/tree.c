#include "tool/model/tree.h"

#include "tool/base/table.h"

const struct measure_spec measure_table[MEASURES] = {
	[MEASURE_LEAKED] = { "leaked", "definitely or indirectly lost", true, "block" },
	[MEASURE_LIVE] = { "live", "live at the end", true, "block" },
	[MEASURE_PEAK] = { "peak", "live at the peak", true, "block" },
	[MEASURE_ALLOCATED] = { "allocated", "allocated in all", true, "block" },
	[MEASURE_ALLOCATIONS] = { "allocations", "allocations", false, "block" },
	[MEASURE_SHORT_LIVED] = { "short-lived", "blocks freed before the next allocation", false, "block" },
	[MEASURE_DESCRIPTORS] = { "descriptors", "descriptors left open", false, "descriptor" },
	[MEASURE_STREAMS] = { "streams", "streams left open", false, "stream" },
	[MEASURE_MAPPINGS] = { "mappings", "in lost mappings", true, "mapping" },
	[MEASURE_THREADS] = { "threads", "threads never joined", false, "thread" },
	[MEASURE_CHILDREN] = { "children", "children never waited for", false, "child" },
};

int64_t tree_measure(const struct site *site, enum measure measure)
{
	switch (measure) {
	case MEASURE_LEAKED:
		return (int64_t)(site->held[LEAK_DEFINITE].bytes + site->held[LEAK_INDIRECT].bytes);
	case MEASURE_LIVE:
		return (int64_t)(site->allocated.bytes - site->freed.bytes);
	case MEASURE_PEAK:
		return site->peak_bytes;
	case MEASURE_ALLOCATED:
		return (int64_t)site->allocated.bytes;
	case MEASURE_ALLOCATIONS:
		return (int64_t)site->allocated.blocks;
	case MEASURE_SHORT_LIVED:
		return (int64_t)site->short_lived;
	case MEASURE_MAPPINGS:
		return (int64_t)site->resources[RESOURCE_MAPPING].bytes;
	default:
		return (int64_t)site->resources[measure - MEASURE_DESCRIPTORS].blocks;
	}
}

static void free_node(void *node)
{
	g_ptr_array_unref(((struct tree_node *)node)->children);
	g_free(node);
}

static struct tree_node *new_node(struct tree *tree, const struct frame *frame)
{
	struct tree_node *node = g_new(struct tree_node, 1);

	*node = (struct tree_node){ .frame = frame, .children = g_ptr_array_new() };
	g_ptr_array_add(tree->nodes, node);
	return node;
}

static struct key child_key(const struct tree_node *parent, const struct frame *frame, bool by_line)
{
	if (!frame)
		return KEY(parent);
	if (!frame->function)
		return KEY(parent, frame->module, NULL, frame->offset);
	return KEY(parent, frame->function, frame->module ? (const void *)frame->module : frame->file,
		   by_line ? frame->line : 0);
}

static void add_stack(struct tree *tree, GHashTable *index, const struct tree_request *request,
		      const struct stack *stack, int64_t value)
{
	unsigned length = stack->count + (stack->end != STACK_COMPLETE);
	struct tree_node *node = tree->root;

	figure_add(&node->total, value);
	for (unsigned step = 0; step < length; step++) {
		unsigned position = request->inverted ? step : length - 1 - step;
		const struct frame *frame = position < stack->count ? stack->frames[position] : NULL;
		struct key key = child_key(node, frame, request->by_line);
		struct tree_node *child = table_find(index, key);

		if (!child) {
			child = table_put(index, key, new_node(tree, frame));
			g_ptr_array_add(node->children, child);
		}
		node = child;
		figure_add(&node->total, value);
	}
	figure_add(&node->self, value);
}

static int by_total(const void *first, const void *second)
{
	const struct tree_node *left = *(void *const *)first, *right = *(void *const *)second;

	return table_descending_signed(left->total, right->total);
}

struct tree *tree_new(const struct model *model, const struct tree_request *request)
{
	g_autoptr(GHashTable) index = table_new(NULL);
	const GPtrArray *sites = model->profile->sites;
	struct tree *tree = g_new(struct tree, 1);

	tree->nodes = g_ptr_array_new_with_free_func(free_node);
	tree->root = new_node(tree, NULL);
	for (unsigned i = 0; i < sites->len; i++) {
		const struct site *site = sites->pdata[i];
		int64_t value = tree_measure(site, request->measure);

		if (value && (!request->thread || site->thread == request->thread))
			add_stack(tree, index, request, contexts_stack(model->contexts, site->context), value);
	}
	for (unsigned i = 0; i < tree->nodes->len; i++)
		g_ptr_array_sort(((struct tree_node *)tree->nodes->pdata[i])->children, by_total);
	return tree;
}

void tree_free(struct tree *tree)
{
	g_ptr_array_unref(tree->nodes);
	g_free(tree);
}
