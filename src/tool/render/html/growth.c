#include "tool/render/html/growth.h"

#include "tool/render/html/assets.h"
#include "tool/render/html/memory.h"
#include "tool/render/html/page.h"
#include "tool/render/shared/describe_memory.h"

enum { LIST_LIMIT = 500 };

struct growth_page {
	struct html_writer writer;
	json_t *document;
	const char *headline;
};

static struct growth_page start_page(const struct model *model, const struct trace_memory *before,
				     struct budget_verdict budget, const char *summary, bool grows)
{
	g_autofree char *tone = g_ascii_strdown(verdict_titles[budget.verdict], -1);
	struct growth_page page = {
		{ .stacks = html_stacks_new(),
		  .lists = json_object(),
		  .ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) },
		json_object(),
		*budget.reason ? verdict_titles[budget.verdict]
		: grows        ? "GROWTH"
			       : "NO GROWTH",
	};
	json_t *notices = json_array();

	for (unsigned i = 0; i < model->notices->len; i++)
		json_array_append_new(notices, json_values_text(model->notices->pdata[i]));
	SET(page.document, "headline", json_string(page.headline));
	SET(page.document, "tone", json_string(*budget.reason ? tone : grows ? "warning" : "pass"));
	SET(page.document, "reason",
	    json_values_take_text(g_strconcat(summary, *budget.reason ? "; " : "", budget.reason, NULL)));
	SET(page.document, "command", json_values_take_text(describe_command(model->processes->pdata[0])));
	SET(page.document, "notices", notices);
	SET(page.document, "resident", html_memory_add(&page.writer, model, before));
	return page;
}

static void finish_page(FILE *out, struct growth_page *page, const struct model *model)
{
	const GPtrArray *notices = symbols_notices(model->symbols);

	for (unsigned i = 0; i < notices->len; i++)
		json_array_append_new(json_object_get(page->document, "notices"), json_values_text(notices->pdata[i]));
	SET(page->document, "lists", page->writer.lists);
	html_stacks_finish(page->writer.stacks, page->document);
	g_hash_table_unref(page->writer.ids);
	html_page_write(out, html_growth_script, page->document);
}

static char *figures_of(const struct change *change, enum row_kind kind, const struct measure_spec *measure)
{
	if (kind != ROW_HEAP)
		return describe_row_change(kind, change_amount(change), change_blocks(change));
	return g_strdup_printf("%s (%s → %s)", DIFFERENCE(change_amount(change), measure->in_bytes),
			       measure->in_bytes ? SIZE((uint64_t)change->before) : NUMBER((uint64_t)change->before),
			       measure->in_bytes ? SIZE((uint64_t)change->after) : NUMBER((uint64_t)change->after));
}

static bool has_grown(const struct change *change)
{
	return change_amount(change) ? change_amount(change) > 0 : change_blocks(change) > 0;
}

/* `growths` has one for each kind that was compared. What shrank most lies at the end of each. */
static unsigned add_changes(struct html_writer *writer, const char *list, const struct growth *growths,
			    const struct measure_spec *measure, bool grown)
{
	unsigned total = 0;

	card_start_list(writer, list, 0, 0);
	for (enum row_kind kind = 0; kind < ROW_PIN && growths[kind].changes; kind++) {
		const GPtrArray *changes = growths[kind].changes;

		for (unsigned i = 0, count = 0; i < changes->len; i++) {
			const struct change *change = changes->pdata[grown ? i : changes->len - 1 - i];

			total += has_grown(change) == grown;
			if (has_grown(change) != grown || count++ >= LIST_LIMIT)
				continue;
			g_autofree char *figure = figures_of(change, kind, measure);
			struct card card =
				html_memory_new_card(writer, list, &(struct memory_row){ { change->stack }, kind },
						     grown ? TONE_BAD : TONE_PLAIN, figure);

			if (kind == ROW_HEAP && measure->in_bytes)
				card_set_remark(card, "%s → %s", NUMBER((uint64_t)change->blocks_before),
						COUNT((uint64_t)change->blocks_after, measure->noun));
		}
	}
	SET(json_object_get(writer->lists, list), "total", json_values_count(total));
	return total;
}

void render_html_diff(FILE *out, const void *diff_answer)
{
	const struct diff_answer *answer = diff_answer;
	const struct memory *before = answer->older->profile->memory, *after = answer->newer->profile->memory;
	const struct measure_spec *measure = &measure_table[answer->measure];
	bool has_memory = before->is_known && after->is_known && answer->measure == MEASURE_LIVE;
	struct growth growths[ROW_PIN] = { *answer->growth };
	g_autofree char *total = figures_of(&answer->growth->total, ROW_HEAP, measure);
	g_autoptr(GString) summary = g_string_new(NULL);
	bool grows = has_grown(&answer->growth->total);

	g_string_printf(summary, "%s: %s", measure->name, total);
	if (has_memory)
		g_string_append_printf(
			summary, ", resident: %s",
			DIFFERENCE((int64_t)(memory_resident(&after->figures) - memory_resident(&before->figures)),
				   true));
	for (enum row_kind kind = ROW_MAPPING; has_memory && kind < ROW_PIN; kind++) {
		growths[kind] = growth_of_rows(answer->older, answer->newer, kind);
		grows |= has_grown(&growths[kind].total);
	}
	struct growth_page page =
		start_page(answer->newer, has_memory ? &before->figures : NULL, answer->budget, summary->str, grows);

	add_changes(&page.writer, "grown", growths, measure, true);
	add_changes(&page.writer, "shrunk", growths, measure, false);
	for (enum row_kind kind = ROW_MAPPING; kind < ROW_PIN; kind++)
		growth_clear(&growths[kind]);
	finish_page(out, &page, answer->newer);
}

static void add_grower(struct html_writer *writer, const struct grower *grower)
{
	g_autofree char *remark = describe_grower(grower);
	struct card card = html_memory_new_card(writer, "steady", &grower->now, TONE_BAD,
						describe_rate(grower->now.kind, grower_rate(grower)).text);
	json_t *levels = json_array();

	for (unsigned i = 0; i < grower->levels->len; i++)
		json_array_append_new(levels, json_integer(g_array_index(grower->levels, int64_t, i)));
	card_set_remark(card, "%s", remark);
	SET(card.value, "levels", levels);
}

/* For each reading, its time in seconds and then the parts. */
static json_t *history_value(const struct forecast *forecast)
{
	json_t *history = json_array();

	for (unsigned i = 0; i < forecast->times->len; i++) {
		json_t *reading = json_pack("[f]", g_array_index(forecast->times, double, i));

		for (int part = 0; part < MEMORY_PARTS; part++)
			json_array_append_new(
				reading, json_values_count(
						 g_array_index(forecast->figures, struct trace_memory, i).parts[part]));
		json_array_append_new(history, reading);
	}
	return history;
}

void render_html_watch(FILE *out, const void *watch_answer)
{
	const struct watch_answer *answer = watch_answer;
	const struct forecast *forecast = answer->forecast;
	g_autofree char *summary = describe_forecast(forecast);
	g_autoptr(GPtrArray) sentences = describe_forecast_details(forecast);
	struct growth_page page = start_page(answer->model, (const void *)forecast->figures->data, answer->budget,
					     summary, forecast->bytes || forecast->resources);
	json_t *details = json_array();

	for (unsigned i = 0, shown = card_start_list(&page.writer, "steady", forecast->growers->len, LIST_LIMIT);
	     i < shown; i++)
		add_grower(&page.writer, forecast->growers->pdata[i]);
	html_memory_add_resources(&page.writer, answer->model);
	for (unsigned i = 0; i < sentences->len; i++)
		json_array_append_new(details, json_values_text(sentences->pdata[i]));
	SET(page.document, "details", details);
	SET(page.document, "history", history_value(forecast));
	finish_page(out, &page, answer->model);
}
