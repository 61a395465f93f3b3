#include "tool/render/text/stack.h"

#include "tool/render/shared/describe.h"
#include "tool/render/shared/source.h"

enum { BRIEF_ROWS = 14, COLUMN_LIMIT = 44, LIBRARY_RUN_LIMIT = 4, LEAST_REPEATED = 6 };

struct row {
	const struct frame *frame; /* NULL for a run of library frames that is left out */
	unsigned count;            /* the number of frames in this row */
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

	while (end < stack->count && stack->frames[end]->system)
		end++;
	return end < stack->count ? end - first : 0;
}

static void add_row(GArray *rows, const struct frame *frame, unsigned count)
{
	struct row row = { frame, count };

	g_array_append_val(rows, row);
}

/* Returns how many frames the rows stand for. */
static unsigned choose_rows(const struct stack *stack, unsigned end, bool brief, GArray *rows)
{
	unsigned at = 0;

	while (at < end && (!brief || rows->len < BRIEF_ROWS)) {
		unsigned run = brief ? library_run(stack, at) : 0, repeats = 1;

		if (run > LIBRARY_RUN_LIMIT) {
			add_row(rows, stack->frames[at], 1);
			add_row(rows, NULL, run - 2);
			at += run - 1;
		}
		while (brief && at + repeats < stack->count &&
		       same_line(stack->frames[at], stack->frames[at + repeats]))
			repeats++;
		add_row(rows, stack->frames[at], repeats);
		at += repeats;
	}
	return at;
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
	const struct frame *own; /* NULL if the whole stack is the system's: then nothing is dimmed either */
	int width;
	bool brief;
};

static void print_frame(struct page *page, const struct row *row, const struct layout *layout, bool marked)
{
	const struct frame *frame = row->frame;
	g_autofree char *function = describe_function(frame, layout->brief);
	g_autofree char *place = describe_place(frame);
	bool dim = frame->system && layout->own;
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
 * The index from which frames can be folded because `above` had them too. The first shared frame and marked frames are
 * kept.
 */
static unsigned start_of_repeat(const struct stack *stack, const struct stack *above)
{
	const struct frame *own = stack_own_frame(stack), *origin = stack_origin_frame(stack);
	unsigned shared = 0;

	while (above && shared < MIN(stack->count, above->count)) {
		const struct frame *frame = stack->frames[stack->count - 1 - shared];

		if (frame == own || frame == origin || !same_line(frame, above->frames[above->count - 1 - shared]))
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
	unsigned repeat = start_of_repeat(stack, brief ? above : NULL);
	unsigned shown = choose_rows(stack, repeat, brief, rows);
	const struct frame *own = stack_own_frame(stack);
	struct layout layout = { own && !own->system ? own : NULL, column_width(rows, brief), brief };
	const struct frame *to_mark[] = { layout.own, layout.own ? stack_origin_frame(stack) : NULL };

	for (unsigned i = 0; i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);
		bool marked = false;

		for (size_t mark = 0; row->frame && mark < G_N_ELEMENTS(to_mark); mark++) {
			marked |= row->frame == to_mark[mark];
			to_mark[mark] = row->frame == to_mark[mark] ? NULL : to_mark[mark];
		}
		if (row->frame)
			print_frame(page, row, &layout, marked);
		else
			page_line(page, STYLE_DIM, "    ... %s", COUNT(row->count, "library frame"));
	}
	if (shown < stack->count)
		page_line(page, STYLE_DIM, "    ... %s%s (--detail all)", COUNT(stack->count - shown, "more frame"),
			  shown >= repeat ? ", as above" : "");
	else if (describe_stack_end(stack))
		page_line(page, STYLE_DIM, "    ... %s", describe_stack_end(stack));
}
