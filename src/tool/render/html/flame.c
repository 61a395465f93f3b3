#include "tool/render/html/flame.h"

#include "tool/model/tree.h"
#include "tool/render/shared/describe.h"

struct writer {
	json_t *labels;      /* each is [name, place, whether it is the system's] */
	GHashTable *indices; /* of the labels, by frame */
};

static json_t *label_value(const struct frame *frame)
{
	if (!frame)
		return json_pack("[s, s, b]", "(outer frames left out)", "", true);
	struct frame function = *frame;

	function.line = 0;
	return json_pack("[o, o, b]", json_values_take_text(describe_function(&function, true)),
			 json_values_take_text(describe_place(&function)), frame->system);
}

static json_int_t label_of(struct writer *writer, const struct frame *frame)
{
	void *index = NULL;

	if (!g_hash_table_lookup_extended(writer->indices, frame, NULL, &index)) {
		index = GSIZE_TO_POINTER(json_array_size(writer->labels));
		g_hash_table_insert(writer->indices, (void *)frame, index);
		json_array_append_new(writer->labels, label_value(frame));
	}
	return (json_int_t)GPOINTER_TO_SIZE(index);
}

/* A stack has at most MAX_DEPTH frames, which bounds the recursion. */
static void add_node(struct writer *writer, json_t *nodes, const struct tree_node *node, int depth)
{
	json_array_append_new(nodes, json_integer(label_of(writer, node->frame)));
	json_array_append_new(nodes, json_integer(MAX(node->total, 0)));
	json_array_append_new(nodes, json_integer(depth));
	for (unsigned i = 0; i < node->children->len; i++)
		if (((struct tree_node *)node->children->pdata[i])->total > 0)
			add_node(writer, nodes, node->children->pdata[i], depth + 1);
}

json_t *html_flame(const struct model *model)
{
	g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
	struct writer writer = { json_array(), indices };
	json_t *measures = json_array();

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (!measure_table[measure].in_bytes || measure_finding(measure))
			continue;
		struct tree *tree = tree_new(model, &(struct tree_request){ .measure = measure });
		json_t *nodes = json_array();

		add_node(&writer, nodes, tree->root, 0);
		json_array_append_new(measures, json_pack("{s:s, s:s, s:o}", "name", measure_table[measure].name,
							  "title", measure_table[measure].title, "nodes", nodes));
		tree_free(tree);
	}
	return json_pack("{s:o, s:o}", "labels", writer.labels, "measures", measures);
}
