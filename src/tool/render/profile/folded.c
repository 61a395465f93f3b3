#include "tool/render/profile/folded.h"

#include "tool/base/message.h"
#include "tool/gate/report.h"
#include "tool/render/shared/describe.h"

#include <inttypes.h>

static void add_name(GString *path, const struct frame *frame)
{
	g_autofree char *function = frame ? describe_function(frame, false) : g_strdup("[outer frames left out]");
	g_autofree char *printable = message_printable(function);

	/* The format has no escapes, and Rust's array types hold semicolons. */
	g_string_append_printf(path, "%s%s", path->len ? ";" : "", g_strdelimit(printable, ";", ':'));
}

/* A stack has at most MAX_DEPTH frames, which bounds the recursion. */
static void print_node(FILE *out, const struct tree_node *node, GString *path)
{
	size_t length = path->len;

	if (node->self > 0)
		fprintf(out, "%s %" PRId64 "\n", length ? path->str : "[unknown]", node->self);
	for (unsigned i = 0; i < node->children->len; i++) {
		const struct tree_node *child = node->children->pdata[i];

		add_name(path, child->frame);
		print_node(out, child, path);
		g_string_truncate(path, length);
	}
}

void folded_print(FILE *out, const struct tree *tree)
{
	g_autoptr(GString) path = g_string_new(NULL);

	print_node(out, tree->root, path);
}

static void print_measure(FILE *out, const struct report *report, enum measure measure, const char *root)
{
	struct tree *tree = tree_new(report->input.model, &(struct tree_request){ .measure = measure });
	g_autoptr(GString) path = g_string_new(root);

	print_node(out, tree->root, path);
	tree_free(tree);
}

void render_folded(FILE *out, const void *data)
{
	const struct report *report = data;

	print_measure(out, report, MEASURE_LIVE, "");
	for (int kind = 0; kind < RESOURCE_KINDS; kind++) {
		g_autofree char *root = g_strdup_printf("[leaked %s]", resource_wordings[kind].plural);

		if (report->tracked & FINDING_OF_RESOURCE(kind))
			print_measure(out, report, MEASURE_DESCRIPTORS + kind, root);
	}
}
