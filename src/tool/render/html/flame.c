#include "tool/render/html/flame.h"

#include "tool/base/table.h"
#include "tool/model/roles.h"
#include "tool/model/tree.h"
#include "tool/render/shared/describe.h"

/* The labels that are no functions. */
enum { LABEL_ROOT, LABEL_CUT, LABEL_OTHERS };

struct node {
	unsigned parent, label;
};

struct html_flame {
	const struct model *model;
	json_t *labels;     /* each is [name, file, library, whether it is a library's] */
	GArray *nodes;      /* the root first, and a parent before its children */
	GHashTable *places; /* of labels by function, of nodes by parent and label, and of nodes by stack; never 0 */
};

enum place { PLACE_OF_LABEL, PLACE_OF_CHILD, PLACE_OF_STACK };

struct html_flame *html_flame_new(const struct model *model)
{
	struct html_flame flame = { model,
				    json_pack("[[s, s, s, b], [s, s, s, b], [s, s, s, b]]", "all", "", "", true,
					      "(outer frames left out)", "", "", true, "(other stacks)", "", "", true),
				    g_array_set_size(g_array_new(false, true, sizeof(struct node)), 1),
				    table_new(NULL) };

	return g_memdup2(&flame, sizeof flame);
}

static unsigned place_of(const struct html_flame *flame, struct key key)
{
	return GPOINTER_TO_UINT(table_find(flame->places, key));
}

static unsigned set_place(struct html_flame *flame, struct key key, size_t place)
{
	table_put(flame->places, key, GSIZE_TO_POINTER(place));
	return (unsigned)place;
}

static unsigned label_of(struct html_flame *flame, const struct frame *frame)
{
	struct key key = KEY(PLACE_OF_LABEL, frame->function, frame->module ? (const void *)frame->module : frame->file,
			     frame->function ? 0 : frame->offset);
	unsigned label = place_of(flame, key);
	struct frame file = { .file = frame->file };

	if (label)
		return label;
	json_array_append_new(flame->labels,
			      json_pack("[o, o, o, b]", json_values_take_text(describe_function(frame, true)),
					json_values_take_text(describe_place(&file)),
					json_values_text(frame->module ? frame->module->name : ""),
					roles_of(frame) != ROLE_OWN));
	return set_place(flame, key, json_array_size(flame->labels) - 1);
}

/* A function that calls itself gets one node. */
static unsigned child_of(struct html_flame *flame, unsigned parent, unsigned label)
{
	struct key key = KEY(PLACE_OF_CHILD, parent, label);
	struct node node = { parent, label };
	unsigned child =
		g_array_index(flame->nodes, struct node, parent).label == label ? parent : place_of(flame, key);

	return child ? child : set_place(flame, key, g_array_append_val(flame->nodes, node)->len - 1);
}

unsigned html_flame_node(struct html_flame *flame, const struct stack *stack)
{
	unsigned node = place_of(flame, KEY(PLACE_OF_STACK, stack));

	if (node)
		return node;
	if (stack->end != STACK_COMPLETE || !stack->count)
		node = child_of(flame, 0, LABEL_CUT);
	for (unsigned i = stack->count; i--;)
		node = child_of(flame, node, label_of(flame, stack->frames[i]));
	return set_place(flame, KEY(PLACE_OF_STACK, stack), node);
}

unsigned html_flame_rest(struct html_flame *flame, const struct stack *stack)
{
	const struct frame *origin = stack ? stack_origin_frame(stack) : NULL;
	unsigned others = child_of(flame, 0, LABEL_OTHERS);

	return origin ? child_of(flame, others, label_of(flame, origin)) : others;
}

json_t *html_flame_sites(struct html_flame *flame, const GArray *sites)
{
	g_autoptr(GArray) sums = g_array_new(false, true, sizeof(struct process_site));
	json_t *list = json_array();

	for (unsigned i = 0; i < sites->len; i++) {
		const struct process_site *site = &g_array_index(sites, struct process_site, i);
		unsigned node = html_flame_node(flame, contexts_stack(flame->model->contexts, site->context));
		struct process_site *sum =
			&g_array_index(g_array_set_size(sums, flame->nodes->len), struct process_site, node);

		sum->context = site->context;
		figure_add(&sum->leaked, site->leaked);
		figure_add(&sum->live, site->live);
		figure_add(&sum->peak, site->peak);
		figure_add(&sum->allocated, site->allocated);
	}
	for (unsigned node = 0; node < sums->len; node++) {
		const struct process_site *sum = &g_array_index(sums, struct process_site, node);
		int64_t fields[] = { node, sum->leaked, sum->live, sum->peak, sum->allocated };

		for (size_t i = 0; sum->context && i < G_N_ELEMENTS(fields); i++)
			json_array_append_new(list, json_integer(MAX(fields[i], 0)));
	}
	return list;
}

/* Peaks of separate processes do not add up to anything, so there are none here. */
static json_t *sites_of_all(struct html_flame *flame)
{
	const GPtrArray *all = flame->model->profile->sites;
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(struct process_site));

	for (unsigned i = 0; i < all->len; i++) {
		const struct site *site = all->pdata[i];
		struct process_site figures = { site->context, tree_measure(site, MEASURE_LEAKED),
						tree_measure(site, MEASURE_LIVE),
						.allocated = tree_measure(site, MEASURE_ALLOCATED) };

		if (figures.leaked || figures.live || figures.allocated)
			g_array_append_val(sites, figures);
	}
	return html_flame_sites(flame, sites);
}

json_t *html_flame_finish(struct html_flame *flame)
{
	json_t *sites = flame->model->profile->breakdown->profiles->len == 1 ? json_null() : sites_of_all(flame);
	json_t *nodes = json_array(), *labels = flame->labels;

	for (unsigned i = 0; i < flame->nodes->len; i++) {
		json_array_append_new(nodes, json_integer(g_array_index(flame->nodes, struct node, i).parent));
		json_array_append_new(nodes, json_integer(g_array_index(flame->nodes, struct node, i).label));
	}
	g_array_unref(flame->nodes);
	g_hash_table_unref(flame->places);
	g_free(flame);
	return json_pack("{s:o, s:o, s:o}", "labels", labels, "nodes", nodes, "sites", sites);
}
