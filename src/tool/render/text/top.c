#include "tool/render/text/top.h"

#include "tool/base/message.h"
#include "tool/render/shared/describe_memory.h"

#include <string.h>

#define ROW_FORMAT "%10s %11s %13s  "

enum { FIGURES_WIDTH = 10 + 1 + 11 + 1 + 13 + 2, NARROWEST_CONTEXT = 20, WIDEST_HEADING = 110 };

enum table { TABLE_LARGEST, TABLE_RESOURCES, TABLE_GROWING, TABLES };

struct row {
	struct trend trend;
	char *text;           /* the context, cut to fit */
	size_t origin_length; /* in bytes */
};

/* Returns a printable copy of at most `room` characters. */
static char *cut(const char *text, unsigned room)
{
	g_autofree char *printable = message_printable(text);

	if (g_utf8_strlen(printable, -1) <= room)
		return g_steal_pointer(&printable);
	*g_utf8_offset_to_pointer(printable, MAX(room, 1) - 1) = '\0';
	return g_strconcat(printable, "…", NULL);
}

static struct row row_of(const struct trend *trend, unsigned room)
{
	const struct stack *stack = trend->now.usage.stack;
	const struct frame *origin = stack_origin_frame(stack);
	g_autofree char *holder = describe_holder(&trend->now);
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned at = 0;

	if (trend->now.kind != ROW_HEAP)
		g_string_append_printf(text, "%ss: ", row_kind_names[trend->now.kind]);
	g_string_append(text, holder);

	g_autofree char *start = cut(text->str, room);

	while (at < stack->count && stack->frames[at] != origin)
		at++;
	while (++at < stack->count && text->len < 4UL * room) {
		if (!stack->frames[at]->function && origin->function)
			continue;
		g_autofree char *function = describe_function(stack->frames[at], true);

		g_string_append_printf(text, " < %s", function);
	}
	struct row row = { *trend, cut(text->str, room), strlen(start) };

	row.origin_length = g_str_has_prefix(row.text, start) ? row.origin_length : strlen(row.text);
	return row;
}

static void clear_row(void *row)
{
	g_free(((struct row *)row)->text);
}

/* Contexts that differ only in what is cut off are one row. */
static GArray *rows_of(const struct trends *trends, unsigned room)
{
	g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *rows = g_array_new(false, false, sizeof(struct row));

	g_array_set_clear_func(rows, clear_row);
	for (unsigned i = 0; i < trends->list->len; i++) {
		struct row row = row_of(&g_array_index(trends->list, struct trend, i), room);
		unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, row.text));

		if (!position) {
			g_hash_table_insert(positions, row.text, GUINT_TO_POINTER(g_array_append_val(rows, row)->len));
			continue;
		}
		struct trend *sum = &g_array_index(rows, struct row, position - 1).trend;

		figure_add(&sum->now.usage.amount, row.trend.now.usage.amount);
		figure_add(&sum->now.usage.blocks, row.trend.now.usage.blocks);
		sum->amount_rate += row.trend.amount_rate;
		sum->count_rate += row.trend.count_rate;
		clear_row(&row);
	}
	return rows;
}

static int compare_figures(double left, double right, double left_second, double right_second)
{
	double difference = left != right ? right - left : right_second - left_second;

	return (difference > 0) - (difference < 0);
}

static int by_size(const void *first, const void *second)
{
	const struct usage *left = &(*(struct row *const *)first)->trend.now.usage;
	const struct usage *right = &(*(struct row *const *)second)->trend.now.usage;

	return compare_figures((double)left->amount, (double)right->amount, (double)left->blocks,
			       (double)right->blocks);
}

static int by_rate(const void *first, const void *second)
{
	const struct trend *left = &(*(struct row *const *)first)->trend,
			   *right = &(*(struct row *const *)second)->trend;

	return compare_figures(left->amount_rate, right->amount_rate, left->count_rate, right->count_rate);
}

static GPtrArray *table_of(const GArray *rows, enum table table)
{
	GPtrArray *chosen = g_ptr_array_new();

	for (unsigned i = 0; i < rows->len; i++) {
		struct row *row = &g_array_index(rows, struct row, i);

		if (table == TABLE_GROWING ? trend_rate(&row->trend) > 0
					   : (row->trend.now.kind == ROW_HEAP) == (table == TABLE_LARGEST))
			g_ptr_array_add(chosen, row);
	}
	g_ptr_array_sort(chosen, table == TABLE_GROWING ? by_rate : by_size);
	return chosen;
}

static char *rate_text(const struct trend *trend)
{
	double rate = trend_rate(trend);

	if (rate == 0)
		return g_strdup("-");
	if (trend_is_in_number(trend))
		return g_strdup_printf("%+.1f/s", rate);
	return g_strconcat(DIFFERENCE((int64_t)CLAMP(rate, -0x1p62, 0x1p62), true), "/s", NULL);
}

static void print_table(struct page *page, enum table table, const GPtrArray *rows, unsigned limit)
{
	static const char *const headings[TABLES][3] = { { "LIVE", "BLOCKS", "LARGEST" },
							 { "RESIDENT", "COUNT", "MAPPINGS, THREADS, DESCRIPTORS" },
							 { "SIZE", "COUNT", "FASTEST GROWING" } };

	page_gap(page);
	page_line(page, STYLE_DIM, ROW_FORMAT "%s", headings[table][0], headings[table][1], "GROWTH",
		  headings[table][2]);
	for (unsigned i = 0; i < MIN(rows->len, limit); i++) {
		const struct row *row = rows->pdata[i];
		const struct usage *usage = &row->trend.now.usage;
		g_autofree char *rate = rate_text(&row->trend);

		page_print(page, STYLE_PLAIN, ROW_FORMAT,
			   usage->amount || row->trend.now.kind == ROW_HEAP ? SIZE((uint64_t)usage->amount) : "-",
			   NUMBER((uint64_t)usage->blocks), rate);
		page_print(page, STYLE_BOLD, "%.*s", (int)row->origin_length, row->text);
		page_line(page, STYLE_PLAIN, "%s", row->text + row->origin_length);
	}
}

/* Takes `text`. These return the number of lines. */
static unsigned print_cut(struct page *page, enum style style, char *text, unsigned columns)
{
	g_autofree char *line = cut(text, columns);

	page_line(page, style, "%s", line);
	g_free(text);
	return 1;
}

static unsigned print_parts(struct page *page, const struct trace_memory *figures, unsigned columns)
{
	unsigned lines = 1, column = 0;

	for (int part = 0; part < MEMORY_PARTS; part++) {
		g_autofree char *item = g_strdup_printf("%s %s%s", SIZE(figures->parts[part]),
							memory_part_phrases[part], part + 1 < MEMORY_PARTS ? "," : "");

		if (column && column + 1 + strlen(item) > MIN(columns, WIDEST_HEADING)) {
			page_end_line(page);
			column = 0;
			lines++;
		}
		page_print(page, figures->parts[part] ? STYLE_PLAIN : STYLE_DIM, "%s%s", column ? " " : "  ", item);
		column += (column ? 1 : 2) + (unsigned)strlen(item);
	}
	page_end_line(page);
	return lines;
}

static unsigned print_resident_set(struct page *page, const struct trends *trends, unsigned columns)
{
	const struct trace_memory *figures = &trends->model->profile->memory->figures;
	g_autoptr(GPtrArray) remarks = describe_memory_remarks(figures);
	g_autofree char *limit = describe_limit(figures);
	GString *total = g_string_new(SIZE(memory_resident(figures)));

	g_string_append(total, " resident");
	if (trends->seconds > 0)
		g_string_append_printf(total, ", %s/s", DIFFERENCE((int64_t)trends->resident_rate, true));
	if (limit)
		g_string_append_printf(total, "; %s left of %s", SIZE(figures->room), limit);
	unsigned lines = print_cut(page, STYLE_PLAIN, g_string_free(total, false), columns);

	lines += print_parts(page, figures, columns);
	if (memory_has_much_free(figures))
		g_ptr_array_add(remarks,
				g_strdup_printf("`leaktrace check %d` names the blocks that pin the free memory",
						trends->target->pid));
	for (unsigned i = 0; i < remarks->len; i++)
		lines += print_cut(page, STYLE_WARNING, g_strconcat("  ", remarks->pdata[i], NULL), columns);
	return lines;
}

static unsigned print_heading(struct page *page, const struct trends *trends, unsigned columns)
{
	const struct process *process = trends_process(trends);
	const struct trace_summary *summary = &process->summary;
	struct trace_amount live = amount_less(summary->allocated, summary->freed);
	g_autofree char *command = describe_command(process);

	page_gap(page);

	unsigned lines = print_cut(page, STYLE_BOLD, g_strdup_printf("pid %d: %s", process->pid, command), columns);

	if (trends->model->profile->memory->is_known)
		lines += print_resident_set(page, trends, columns);
	page_print(page, STYLE_PLAIN, "%s live in %s, peak %s", SIZE(live.bytes), COUNT(live.blocks, "block"),
		   SIZE(summary->peak.bytes));
	if (trends->seconds > 0)
		page_print(page, STYLE_PLAIN, ", %s/s over %.1f s", DIFFERENCE((int64_t)trends->heap_rate, true),
			   trends->seconds);
	page_line(page, STYLE_DIM, "%s", process->record.sample ? " (sampled)" : "");
	return lines + 1;
}

/* Each table has a gap and a heading, and the cursor has the last line. */
static unsigned rows_that_fit(unsigned lines, unsigned used)
{
	used += 2 * TABLES + 1;
	return MAX(lines - MIN(used, lines), TABLES) / TABLES;
}

void text_top_print(struct page *page, const struct trends *trends, struct top_room room)
{
	const GPtrArray *notices = trends->model->notices;
	g_autoptr(GArray) rows = rows_of(trends, MAX(room.columns, FIGURES_WIDTH + NARROWEST_CONTEXT) - FIGURES_WIDTH);
	unsigned used = print_heading(page, trends, room.columns) + 2 * notices->len;

	for (enum table table = 0; table < TABLES; table++) {
		g_autoptr(GPtrArray) chosen = table_of(rows, table);

		if (chosen->len || table == TABLE_LARGEST)
			print_table(page, table, chosen, room.rows ? room.rows : rows_that_fit(room.lines, used));
	}
	for (unsigned i = 0; i < notices->len; i++)
		page_line(page, STYLE_WARNING, "note: %s", (char *)notices->pdata[i]);
}

void text_top_print_processes(struct page *page, const GPtrArray *processes)
{
	page_line(page, STYLE_DIM, "%8s %8s %11s  %s", "PID", "PARENT", "RESIDENT", "NAME");
	for (unsigned i = 0; i < processes->len; i++) {
		const struct listed_process *process = processes->pdata[i];

		page_line(page, STYLE_PLAIN, "%8d %8d %11s  %s", process->pid, process->parent, SIZE(process->resident),
			  process->name);
	}
}
