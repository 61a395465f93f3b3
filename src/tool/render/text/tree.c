#include "tool/render/text/tree.h"

#include "tool/render/shared/describe.h"

struct printer {
	struct page *page;
	const struct tree_request *request;
	double total, min_percent;
};

static double percent_of(const struct printer *printer, double value)
{
	return 100 * value / printer->total;
}

static void print_value(const struct printer *printer, double value, int depth)
{
	uint64_t amount = (uint64_t)CLAMP(value, 0, (double)INT64_MAX);

	page_print(printer->page, STYLE_PLAIN, "%11s %5.1f%%  %*s",
		   measure_table[printer->request->measure].in_bytes ? SIZE(amount) : NUMBER(amount),
		   percent_of(printer, (double)amount), 2 * depth, "");
}

static void print_label(const struct printer *printer, const struct frame *frame)
{
	if (!frame) {
		page_line(printer->page, STYLE_DIM, "(outer frames left out)");
		return;
	}
	struct frame shown = *frame;

	shown.line = printer->request->by_line ? frame->line : 0;
	shown.offset = frame->function ? 0 : frame->offset;

	g_autofree char *function = describe_function(&shown, true);
	g_autofree char *place = describe_place(&shown);

	page_print(printer->page, frame->system ? STYLE_DIM : STYLE_BOLD, "%s", function);
	page_line(printer->page, frame->system ? STYLE_DIM : STYLE_PLACE, "%s%s", *place ? "  " : "", place);
}

/* A stack has at most MAX_DEPTH frames, which bounds the recursion. */
static void print_children(const struct printer *printer, const struct tree_node *node, int depth)
{
	unsigned hidden = 0;
	double rest = 0;

	for (unsigned i = 0; i < node->children->len; i++) {
		const struct tree_node *child = node->children->pdata[i];

		if (child->total <= 0)
			continue;
		if (percent_of(printer, (double)child->total) < printer->min_percent) {
			hidden++;
			rest += (double)child->total;
			continue;
		}
		print_value(printer, (double)child->total, depth);
		print_label(printer, child->frame);
		print_children(printer, child, depth + 1);
	}
	if (hidden) {
		print_value(printer, rest, depth);
		page_line(printer->page, STYLE_DIM, "(%s below %g%%; see --min-percent)", COUNT(hidden, "function"),
			  printer->min_percent);
	}
}

void text_tree_print(struct page *page, const struct tree *tree, const struct tree_request *request, double min_percent)
{
	const struct measure_spec *measure = &measure_table[request->measure];
	uint64_t total = (uint64_t)MAX(tree->root->total, 0);

	page_line(
		page, STYLE_BOLD, "%s %s, %s", measure->in_bytes ? COUNT(total, "byte") : NUMBER(total), measure->title,
		request->inverted ? "from the allocating function out to its callers" : "from the outermost caller in");
	if (total)
		print_children(&(struct printer){ page, request, (double)total, min_percent }, tree->root, 0);
}
