#include "tool/render/html/memory.h"

#include "tool/render/shared/describe_memory.h"

enum { LIST_LIMIT = 100 };

struct card html_memory_new_card(struct html_writer *writer, const char *list, const struct memory_row *row,
				 enum tone tone, const char *figure)
{
	static const char *const verbs[ROW_KINDS] = { "allocated", "mapped", "started", "opened", "allocated" };
	const struct stack *stack = row->usage.stack->count ? row->usage.stack : NULL;
	g_autofree char *holder = describe_holder(row);
	g_autofree char *key = g_strdup_printf("%08x", g_str_hash(holder));
	struct card card = card_new(writer, (struct card_heading){ list, key, row_kind_names[row->kind], tone,
								   stack ? NULL : holder, stack, figure });

	card_add_stack(card, stack, "%s at", verbs[row->kind]);
	if (!stack)
		card_say(card, TONE_PLAIN, "No stack is known.");
	return card;
}

static void add_cards(struct html_writer *writer, const char *list, const GPtrArray *rows, enum tone tone)
{
	for (unsigned i = 0, shown = card_start_list(writer, list, rows->len, LIST_LIMIT); i < shown; i++) {
		g_autofree char *figure = describe_row(rows->pdata[i]);

		html_memory_new_card(writer, list, rows->pdata[i], tone, figure);
	}
}

void html_memory_add_resources(struct html_writer *writer, const struct model *model)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);

	for (enum row_kind kind = ROW_MAPPING; kind < ROW_PIN; kind++)
		g_ptr_array_extend_and_steal(all, memory_rows_of_kind(model, kind));
	add_cards(writer, "in-use", all, TONE_PLAIN);
}

json_t *html_memory_add(struct html_writer *writer, const struct model *model, const struct trace_memory *before)
{
	const struct trace_memory *figures = &model->profile->memory->figures;

	if (!model->profile->memory->is_known)
		return json_null();
	g_autoptr(GPtrArray) pins = memory_rows_of_kind(model, ROW_PIN);
	g_autoptr(GPtrArray) sentences = describe_memory_remarks(figures);
	g_autofree char *limit = describe_limit(figures);
	char *missing_pins = describe_missing_pins(model, pins);
	json_t *parts = json_array(), *remarks = json_array();

	add_cards(writer, "pins", pins, TONE_WARNING);
	for (int part = 0; part < MEMORY_PARTS; part++)
		json_array_append_new(parts, json_pack("{s:s, s:o, s:o}", "name", memory_part_phrases[part], "bytes",
						       json_values_count(figures->parts[part]), "before",
						       before ? json_values_count(before->parts[part]) : json_null()));
	if (limit)
		g_ptr_array_insert(sentences, 0, g_strdup_printf("%s is left of %s", SIZE(figures->room), limit));
	if (missing_pins)
		g_ptr_array_add(sentences, missing_pins);
	for (unsigned i = 0; i < sentences->len; i++)
		json_array_append_new(remarks, json_values_text(sentences->pdata[i]));
	return json_pack("{s:o, s:o}", "parts", parts, "remarks", remarks);
}
