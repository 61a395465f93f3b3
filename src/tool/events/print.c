#include "tool/events/print.h"

#include "tool/base/wording.h"
#include "tool/render/json/values.h"
#include "tool/render/text/columns.h"

enum { BRIEF_GROUPS = 20 };

/* A group may free more than it allocates. */
static int64_t balance(uint64_t in, uint64_t out)
{
	return (int64_t)(in - out);
}

static json_t *flow_value(const struct flow *flow, const char *const keys[4])
{
	return json_pack("{s:o, s:o, s:o, s:o, s:I, s:I}", keys[0], json_values_count(flow->in.blocks), keys[1],
			 json_values_count(flow->out.blocks), keys[2], json_values_count(flow->in.bytes), keys[3],
			 json_values_count(flow->out.bytes), "live_blocks",
			 (json_int_t)balance(flow->in.blocks, flow->out.blocks), "live_bytes",
			 (json_int_t)balance(flow->in.bytes, flow->out.bytes));
}

static json_t *tally_value(const struct tally *tally)
{
	static const char *const of_blocks[] = { "allocations", "frees", "bytes_allocated", "bytes_freed" };
	static const char *const of_objects[] = { "created", "destroyed", "bytes_created", "bytes_destroyed" };

	return json_pack("{s:o*, s:o, s:o, s:o, s:o, s:o}", "name", tally->name ? json_values_text(tally->name) : NULL,
			 "events", json_values_count(tally->events), "heap", flow_value(&tally->heap, of_blocks),
			 "pools", flow_value(&tally->pools, of_blocks), "objects",
			 flow_value(&tally->objects, of_objects), "scope_visits",
			 json_values_count(tally->scopes.in.blocks));
}

void print_summary_as_json(const struct summary *summary)
{
	json_t *document = tally_value(&summary->all), *by = json_object();

	json_object_set_new(json_object_get(document, "heap"), "peak_bytes", json_values_count(summary->heap_peak));
	json_object_set_new(document, "peak_resident_bytes", json_values_count(summary->resident_peak));
	for (unsigned i = 0; i < summary->groupings->len; i++) {
		const struct grouping *grouping = &g_array_index(summary->groupings, struct grouping, i);
		g_autoptr(GPtrArray) tallies = summary_list(grouping);
		json_t *list = json_array();

		for (unsigned position = 0; position < tallies->len; position++)
			json_array_append_new(list, tally_value(tallies->pdata[position]));
		json_object_set_new(by, grouping->title, list);
	}
	json_object_set_new(document, "by", by);
	json_values_write(stdout, document);
}

static struct columns *new_table(const char *title)
{
	struct columns *table = columns_new(2);

	columns_add_row(table, title, "of", "in", "out", "bytes in", "bytes out", "bytes left", NULL);
	return table;
}

static void add_flow(struct columns *table, const char *name, const char *what, struct flow flow)
{
	bool is_negative = flow.out.bytes > flow.in.bytes;
	g_autofree char *label = g_strconcat("  ", *name ? name : "(none)", NULL);
	g_autofree char *left = g_strconcat(
		is_negative ? "-" : "",
		NUMBER(is_negative ? flow.out.bytes - flow.in.bytes : flow.in.bytes - flow.out.bytes), NULL);

	if (flow.in.blocks || flow.out.blocks)
		columns_add_row(table, label, what, NUMBER(flow.in.blocks), NUMBER(flow.out.blocks),
				NUMBER(flow.in.bytes), NUMBER(flow.out.bytes), left, NULL);
}

static void add_tally(struct columns *table, const char *name, const struct tally *tally)
{
	add_flow(table, name, "heap", tally->heap);
	add_flow(table, name, "pools", tally->pools);
	add_flow(table, name, "objects", tally->objects);
	add_flow(table, name, "scopes", tally->scopes);
}

static void print_grouping(struct page *page, const struct grouping *grouping, bool is_brief)
{
	g_autoptr(GPtrArray) tallies = summary_list(grouping);
	g_autofree char *title = g_strconcat("by ", grouping->title, NULL);
	struct columns *table = new_table(title);
	unsigned shown = is_brief ? MIN(tallies->len, BRIEF_GROUPS) : tallies->len;

	for (unsigned i = 0; i < shown; i++)
		add_tally(table, ((struct tally *)tallies->pdata[i])->name, tallies->pdata[i]);
	columns_finish(table, page);
	if (shown < tallies->len)
		page_line(page, STYLE_DIM, "  ... and %s more (--detail all)", NUMBER(tallies->len - shown));
}

void print_summary_as_text(const struct summary *summary, enum detail detail)
{
	struct page page = page_for_standard_output();

	page_print(&page, STYLE_BOLD, "%s", COUNT(summary->all.events, "event"));
	if (!summary->all.events)
		return page_end_line(&page);
	struct columns *table = new_table("totals");

	page_line(&page, STYLE_PLAIN, "; the heap peaked at %s, and resident memory at %s",
		  COUNT(summary->heap_peak, "byte"), SIZE(summary->resident_peak));
	add_tally(table, "all", &summary->all);
	columns_finish(table, &page);
	for (unsigned i = 0; detail != DETAIL_TOTALS && i < summary->groupings->len; i++)
		print_grouping(&page, &g_array_index(summary->groupings, struct grouping, i), detail != DETAIL_ALL);
}
