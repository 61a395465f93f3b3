#include "tool/render/text/annotations.h"

#include "tool/base/table.h"
#include "tool/render/shared/describe.h"
#include "tool/render/text/columns.h"
#include "tool/render/text/list.h"
#include "tool/render/text/stack.h"

#include <inttypes.h>
#include <string.h>

enum { BRIEF_SCOPE_SHARES = 3, BRIEF_OBJECTS = 10, BRIEF_ROWS = 40 };

static const struct annotations *annotations_of(const struct report *report)
{
	return report->input.model->profile->annotations;
}

static void finish_table(struct page *page, struct columns *table, unsigned left_out)
{
	g_autofree char *remark = g_strdup_printf("  ... and %s more (--detail all)", NUMBER(left_out));

	if (left_out)
		columns_add_remark(table, remark);
	columns_finish(table, page);
}

static struct words duration(uint64_t nanoseconds)
{
	static const char *const units[] = { "us", "ms", "s" };
	double amount = (double)nanoseconds / 1000;
	size_t unit = 0;
	struct words words;

	for (; amount >= 1000 && unit + 1 < G_N_ELEMENTS(units); unit++)
		amount /= 1000;
	g_snprintf(words.text, sizeof words.text, "%.1f %s", amount, units[unit]);
	return words;
}

void text_annotations_print_leak_scopes(struct page *page, const struct report *report, const struct leak *leak)
{
	const GPtrArray *scope_shares = annotations_scope_shares(annotations_of(report), leak->stack, leak->kind);

	if (!scope_shares)
		return;
	unsigned count = scope_shares->len, shown = text_list_length(report, count, BRIEF_SCOPE_SHARES);

	for (unsigned i = 0; i < shown; i++) {
		const struct scope_share *share = scope_shares->pdata[i];
		g_autofree char *path = scope_path(share->scope);
		bool is_whole = share->amount.blocks == leak->amount.blocks;

		page_line(page, STYLE_PLAIN, "  born in scope %s%s%s", path, is_whole ? "" : ": ",
			  is_whole ? "" : AMOUNT(share->amount));
	}
	if (shown < count)
		page_line(page, STYLE_PLAIN, "  and in %s", COUNT(count - shown, "other scope"));
}

static void print_object_finding(struct page *page, const struct report *report, const struct object_finding *objects)
{
	const struct object_group *first = objects->first;
	g_autofree char *text = describe_objects(objects);

	page_gap(page);
	page_print(page, report->objects_fail ? STYLE_BAD : STYLE_WARNING, "objects");
	page_print(page, STYLE_BOLD, ": %s", text);
	page_print(page, STYLE_PLAIN, " (%s%s%s", objects->amount.bytes ? COUNT(objects->amount.bytes, "byte") : "",
		   objects->amount.bytes ? "; " : "", objects->amount.blocks > 1 ? "one is " : "");
	page_line(page, STYLE_PLAIN, first->is_handle ? "handle %" PRIu64 ")" : "at 0x%" PRIx64 ")", first->example);
	text_list_processes(page, report, &objects->seen_in);
	page_line(page, STYLE_PLAIN, "  %s at", first->fate == FATE_UNKNOWN ? "destroyed" : "created");
	text_stack_print(page, objects->stack, text_list_is_brief(report));
}

static void print_object_findings(struct page *page, const struct report *report)
{
	unsigned show = report->options->show, count = report->objects->len,
		 shown = text_list_length(report, count, BRIEF_OBJECTS);

	if (report->options->detail == DETAIL_TOTALS ||
	    !(show == FINDING_AS_FAIL_ON || show & FINDING_OBJECTS || report->objects_fail))
		return;
	for (unsigned i = 0; i < shown; i++)
		print_object_finding(page, report, report->objects->pdata[i]);
	text_list_end_findings(page, "objects from", count - shown, "more stack");
}

static struct trace_amount live_of(const struct object_kind *kind)
{
	return amount_less(kind->figures.created, kind->figures.destroyed);
}

static int by_live(const void *first, const void *second)
{
	const struct object_kind *left = *(void *const *)first, *right = *(void *const *)second;
	int order = table_descending(live_of(left).blocks, live_of(right).blocks);

	return order ? order : strcmp(left->name, right->name);
}

static void print_kinds(struct page *page, const struct report *report, bool pools)
{
	const GPtrArray *all = annotations_of(report)->kinds;
	g_autoptr(GPtrArray) kinds = g_ptr_array_new();

	for (unsigned i = 0; i < all->len; i++) {
		struct object_kind *kind = all->pdata[i];

		if (kind->figures.is_pool == pools && kind->figures.created.blocks)
			g_ptr_array_add(kinds, kind);
	}
	if (!kinds->len)
		return;
	struct columns *table = columns_new(1);
	unsigned shown = text_list_length(report, kinds->len, BRIEF_ROWS);

	g_ptr_array_sort(kinds, by_live);
	columns_add_row(table, pools ? "pools" : "objects", pools ? "allocated" : "created",
			pools ? "freed" : "destroyed", "live", "peak", "total size", "live size", "peak size", NULL);
	for (unsigned i = 0; i < shown; i++) {
		const struct object_kind *kind = kinds->pdata[i];
		const struct trace_kind *figures = &kind->figures;
		g_autofree char *name = g_strconcat("  ", kind->name, NULL);

		columns_add_row(table, name, NUMBER(figures->created.blocks), NUMBER(figures->destroyed.blocks),
				NUMBER(live_of(kind).blocks), NUMBER(figures->peak.blocks),
				SIZE(figures->created.bytes), SIZE(live_of(kind).bytes), SIZE(figures->peak.bytes),
				NULL);
	}
	finish_table(page, table, kinds->len - shown);
}

static void add_metrics(struct columns *table, const struct scope *scope)
{
	for (unsigned i = 0; i < scope->metrics->len; i++) {
		const struct metric *metric = scope->metrics->pdata[i];
		g_autoptr(GString) remark = g_string_new(NULL);

		g_string_printf(remark, "%*s%s = %.15g", 2 * (int)scope->depth + 2, "", metric->name,
				metric->figures.sum);
		if (metric->figures.count > 1)
			g_string_append_printf(remark, " over %s, from %.15g to %.15g",
					       COUNT(metric->figures.count, "visit"), metric->figures.least,
					       metric->figures.most);
		columns_add_remark(table, remark->str);
	}
}

static void add_scope(struct columns *table, const struct scope *scope)
{
	const struct trace_scope *figures = &scope->figures;
	g_autofree char *name = g_strdup_printf("%*s%s%s", 2 * (int)MAX(scope->depth, 1), "",
						scope->name ? scope->name : "all", figures->open ? " (open)" : "");

	columns_add_row(table, name, scope->type ? scope->type : "", NUMBER(figures->count),
			duration(figures->time).text, SIZE(figures->allocated.bytes), SIZE(figures->freed.bytes),
			SIZE(figures->peak_bytes), scope->leaked.blocks ? SIZE(scope->leaked.bytes) : "-", NULL);
	add_metrics(table, scope);
}

/* Past the limit only those that leaked are shown, which includes the scopes around them. */
static void print_scopes(struct page *page, const struct report *report, const GPtrArray *scopes, const char *title)
{
	struct columns *table = columns_new(2);
	unsigned shown = 0;

	columns_add_row(table, title, "type", "count", "time", "allocated", "freed", "peak", "leaked", NULL);
	for (unsigned i = 0; i < scopes->len; i++) {
		const struct scope *scope = scopes->pdata[i];

		if (shown < text_list_length(report, scopes->len, scope->leaked.blocks ? 2 * BRIEF_ROWS : BRIEF_ROWS)) {
			add_scope(table, scope);
			shown++;
		}
	}
	finish_table(page, table, scopes->len - shown);
}

static void print_times(struct page *page, const struct report *report)
{
	g_autoptr(GArray) flat = scope_flatten(annotations_of(report)->merged);
	unsigned shown = text_list_length(report, flat->len, BRIEF_ROWS / 2);

	if (!flat->len)
		return;
	struct columns *table = columns_new(2);

	columns_add_row(table, "scopes by time", "type", "count", "time", "mean", NULL);
	for (unsigned i = 0; i < shown; i++) {
		const struct scope *scope = &g_array_index(flat, struct scope, i);
		g_autofree char *name = g_strconcat("  ", scope->name, NULL);

		columns_add_row(table, name, scope->type, NUMBER(scope->figures.count),
				duration(scope->figures.time).text,
				duration(scope->figures.time / MAX(scope->figures.count, 1)).text, NULL);
	}
	finish_table(page, table, flat->len - shown);
}

static void print_all_scopes(struct page *page, const struct report *report)
{
	const struct annotations *annotations = annotations_of(report);
	g_autoptr(GPtrArray) merged = scope_list(annotations->merged);
	g_autoptr(GPtrArray) instances = scope_list(annotations->instances);

	if (!merged->len)
		return;
	if (report->options->detail == DETAIL_TOTALS) {
		g_ptr_array_set_size(merged, 0);
		g_ptr_array_add(merged, annotations->merged);
		return print_scopes(page, report, merged, "scopes");
	}
	if (instances->len)
		print_scopes(page, report, instances, "each visit");
	if (instances->len && annotations->has_repeats)
		page_line(page, STYLE_DIM, "  visits are kept apart only in a run with DETAIL=all, and up to 20,000");
	print_scopes(page, report, merged, "scopes");
	print_times(page, report);
}

bool text_annotations_exist(const struct report *report)
{
	const struct annotations *annotations = annotations_of(report);
	g_autoptr(GPtrArray) scopes = scope_list(annotations->merged);

	return annotations->kinds->len || scopes->len;
}

void text_annotations_print(struct page *page, const struct report *report)
{
	print_object_findings(page, report);
	print_kinds(page, report, false);
	print_kinds(page, report, true);
	print_all_scopes(page, report);
}
