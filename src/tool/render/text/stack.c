#include "tool/render/text/stack.h"

#include "tool/model/roles.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/source.h"

enum { BRIEF_ROWS = 14, COLUMN_LIMIT = 44, LIBRARY_RUN_LIMIT = 4, LEAST_REPEATED = 6 };

struct row {
	const struct frame *frame; /* NULL for a run of frames that is left out */
	unsigned count;            /* the number of frames in this row */
	const char *noun;          /* for those that are left out */
};

static bool same_line(const struct frame *left, const struct frame *right)
{
	return left == right || (left->line && left->line == right->line && left->file == right->file &&
				 left->function == right->function);
}

/* The length of the run of library frames at `first`, if the user's code called it; otherwise 0. */
static unsigned library_run(const struct stack *stack, unsigned first)
{
	unsigned end = first;

	while (end < stack->count && roles_of(stack->frames[end]) != ROLE_OWN)
		end++;
	return end < stack->count ? end - first : 0;
}

static void add_row(GArray *rows, struct row row)
{
	g_array_append_val(rows, row);
}

static void choose_rows(const struct stack *stack, unsigned end, bool brief, GArray *rows)
{
	for (unsigned at = 0; at < end;) {
		unsigned run = brief ? library_run(stack, at) : 0, repeats = 1;

		if (run > LIBRARY_RUN_LIMIT && at + run <= end) {
			add_row(rows, (struct row){ stack->frames[at], 1 });
			add_row(rows, (struct row){ NULL, run - 2, "library frame" });
			at += run - 1;
		}
		while (brief && at + repeats < end && same_line(stack->frames[at], stack->frames[at + repeats]))
			repeats++;
		add_row(rows, (struct row){ stack->frames[at], repeats });
		at += repeats;
	}
}

/*
 * Keeps the innermost rows, the marked frame and, if the stack ends in a test, the last row. Returns how many frames
 * were dropped from the outer end.
 */
static unsigned shorten(GArray *rows, const struct frame *marked, bool ends_in_test)
{
	unsigned kept = BRIEF_ROWS - (ends_in_test ? 2 : 0), dropped = 0;

	if (rows->len <= BRIEF_ROWS)
		return 0;
	g_autoptr(GArray) all = g_array_copy(rows);

	g_array_set_size(rows, 0);
	for (unsigned i = 0; i < all->len; i++) {
		struct row row = g_array_index(all, struct row, i);
		bool is_marked = marked && row.frame == marked;

		if (i >= kept && !is_marked && !(ends_in_test && i + 1 == all->len)) {
			dropped += row.count;
			continue;
		}
		if (dropped)
			add_row(rows, (struct row){ NULL, dropped, "more frame" });
		add_row(rows, row);
		dropped = 0;
		marked = is_marked ? NULL : marked;
	}
	return dropped;
}

static int column_width(const GArray *rows, bool brief)
{
	int width = 0;

	for (unsigned i = 0; i < rows->len; i++) {
		const struct frame *frame = g_array_index(rows, struct row, i).frame;
		g_autofree char *function = frame && frame->function ? describe_function(frame, brief) : NULL;

		if (function && page_width(function) <= COLUMN_LIMIT)
			width = MAX(width, page_width(function));
	}
	return width;
}

static void print_source(struct page *page, const struct frame *frame)
{
	g_autofree char *line = source_line(frame);

	if (line && *line) {
		page_print(page, STYLE_DIM, "      %4u | ", frame->line);
		page_line(page, STYLE_PLAIN, "%s", line);
	}
}

struct layout {
	bool has_own_code; /* if not, nothing is dimmed */
	int width;
	bool brief;
};

static void print_frame(struct page *page, const struct row *row, const struct layout *layout, bool marked)
{
	const struct frame *frame = row->frame;
	g_autofree char *function = describe_function(frame, layout->brief);
	g_autofree char *place = describe_place(frame);
	bool dim = layout->has_own_code && roles_of(frame) != ROLE_OWN;
	enum style style = dim ? STYLE_DIM : STYLE_PLAIN;

	page_print(page, marked ? STYLE_BOLD : style, "  %c %s%*s", marked ? '>' : ' ', function,
		   *place ? page_padding(function, layout->width) : 0, "");
	if (*place)
		page_print(page, dim ? STYLE_DIM : STYLE_PLACE, "  %s", place);
	if (frame->tail_call || frame->inlined)
		page_print(page, STYLE_DIM, " (%s)", frame->inlined ? "inlined" : "tail call");
	if (row->count > 1)
		page_print(page, STYLE_DIM, " (%u times)", row->count);
	page_end_line(page);
	if (marked)
		print_source(page, frame);
}

/*
 * The index from which frames can be folded because `above` had them too. The first shared frame and the marked one are
 * kept.
 */
static unsigned start_of_repeat(const struct stack *stack, const struct stack *above)
{
	const struct frame *origin = stack_origin_frame(stack);
	unsigned shared = 0;

	while (above && shared < MIN(stack->count, above->count)) {
		const struct frame *frame = stack->frames[stack->count - 1 - shared];

		if (frame == origin || !same_line(frame, above->frames[above->count - 1 - shared]))
			break;
		shared++;
	}
	return shared > LEAST_REPEATED ? stack->count - shared + 1 : stack->count;
}

void text_stack_print(struct page *page, const struct stack *stack, bool brief)
{
	text_stack_print_below(page, stack, NULL, brief);
}

void text_stack_print_below(struct page *page, const struct stack *stack, const struct stack *above, bool brief)
{
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct row));
	unsigned test = brief ? stack_test_length(stack) : stack->count;
	bool ends_in_test = test < stack->count;
	unsigned end = ends_in_test ? test : start_of_repeat(stack, brief ? above : NULL);
	const struct frame *marked = stack_origin_frame(stack);

	choose_rows(stack, end, brief, rows);
	unsigned dropped = brief ? shorten(rows, marked, ends_in_test) : 0;
	struct layout layout = { marked && roles_of(marked) == ROLE_OWN, column_width(rows, brief), brief };

	for (unsigned i = 0; i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);

		if (row->frame)
			print_frame(page, row, &layout, row->frame == marked);
		else
			page_line(page, STYLE_DIM, "    ... %s", COUNT(row->count, row->noun));
		marked = row->frame == marked ? NULL : marked;
	}
	if (ends_in_test)
		page_line(page, STYLE_DIM, "    ... %s of the test framework (--detail all)",
			  COUNT(stack->count - end, "frame"));
	else if (dropped || end < stack->count)
		page_line(page, STYLE_DIM, "    ... %s%s (--detail all)",
			  COUNT(stack->count - end + dropped, "more frame"), dropped ? "" : ", as above");
	else if (describe_stack_end(stack))
		page_line(page, STYLE_DIM, "    ... %s", describe_stack_end(stack));
}
