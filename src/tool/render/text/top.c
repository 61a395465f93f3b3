#include "tool/render/text/top.h"

#include "tool/base/message.h"
#include "tool/base/table.h"
#include "tool/render/shared/describe_usage.h"

#define ROW_FORMAT "%10s %11s %13s  "

enum { FIGURES_WIDTH = 10 + 1 + 11 + 1 + 13 + 2, NARROWEST_CONTEXT = 20 };

/* Prints what fits into `*room` characters, and takes that off. */
static void print_cut(struct page *page, enum style style, const char *text, unsigned *room)
{
	g_autofree char *printable = message_printable(text);
	unsigned length = (unsigned)g_utf8_strlen(printable, -1);

	if (length > *room && *room)
		*g_utf8_offset_to_pointer(printable, *room - 1) = '\0';
	if (*room)
		page_print(page, style, "%s%s", printable, length > *room ? "…" : "");
	*room -= MIN(length, *room);
}

static void print_context(struct page *page, const struct stack *stack, unsigned room)
{
	const struct frame *origin_frame = stack_origin_frame(stack);
	g_autofree char *origin = describe_origin(stack);
	unsigned at = 0;

	print_cut(page, STYLE_BOLD, origin, &room);
	while (at < stack->count && stack->frames[at] != origin_frame)
		at++;
	while (++at < stack->count && room) {
		if (!stack->frames[at]->function && origin_frame->function)
			continue;
		g_autofree char *function = describe_function(stack->frames[at], true);
		g_autofree char *step = g_strconcat(" < ", function, NULL);

		print_cut(page, stack->frames[at]->system ? STYLE_DIM : STYLE_PLAIN, step, &room);
	}
	page_end_line(page);
}

static void print_table(struct page *page, const char *title, const GArray *trends, unsigned rows, unsigned columns)
{
	page_gap(page);
	page_line(page, STYLE_DIM, ROW_FORMAT "%s", "LIVE", "BLOCKS", "GROWTH", title);
	for (unsigned i = 0; i < MIN(trends->len, rows); i++) {
		const struct trend *trend = &g_array_index(trends, struct trend, i);
		g_autofree char *rate = trend->rate ? g_strconcat(DIFFERENCE(trend->rate, true), "/s", NULL) : NULL;

		page_print(page, STYLE_PLAIN, ROW_FORMAT, SIZE((uint64_t)trend->usage.amount),
			   NUMBER((uint64_t)trend->usage.blocks), rate ? rate : "-");
		print_context(page, trend->usage.stack,
			      MAX(columns, FIGURES_WIDTH + NARROWEST_CONTEXT) - FIGURES_WIDTH);
	}
}

static int by_rate(const void *first, const void *second)
{
	const struct trend *left = first, *right = second;

	return table_descending_signed(left->rate, right->rate);
}

static void print_heading(struct page *page, const struct watch *watch, unsigned columns)
{
	const struct process *process = watch_process(watch);
	const struct trace_summary *summary = &process->summary;
	struct trace_amount live = amount_less(summary->allocated, summary->freed);
	g_autofree char *command = describe_command(process);
	g_autofree char *title = g_strdup_printf("pid %d: %s", process->pid, command);

	page_gap(page);
	print_cut(page, STYLE_BOLD, title, &columns);
	page_end_line(page);
	page_print(page, STYLE_PLAIN, "%s live in %s, peak %s", SIZE(live.bytes), COUNT(live.blocks, "block"),
		   SIZE(summary->peak.bytes));
	if (watch->seconds > 0)
		page_print(page, STYLE_PLAIN, ", %s/s over %.1f s", DIFFERENCE(watch->rate, true), watch->seconds);
	page_line(page, STYLE_DIM, "%s", process->record.sample ? " (sampled)" : "");
}

void text_top_print(struct page *page, const struct watch *watch, unsigned rows, unsigned columns)
{
	g_autoptr(GArray) growing = g_array_new(false, false, sizeof(struct trend));

	for (unsigned i = 0; i < watch->trends->len; i++)
		if (g_array_index(watch->trends, struct trend, i).rate > 0)
			g_array_append_val(growing, g_array_index(watch->trends, struct trend, i));
	g_array_sort(growing, by_rate);
	print_heading(page, watch, columns);
	print_table(page, "LARGEST", watch->trends, rows, columns);
	if (growing->len)
		print_table(page, "FASTEST GROWING", growing, rows, columns);
	for (unsigned i = 0; i < watch->model->notices->len; i++)
		page_line(page, STYLE_WARNING, "note: %s", (char *)watch->model->notices->pdata[i]);
}
