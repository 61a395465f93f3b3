#include "tool/render/html/card.h"

static const char *const tone_names[] = { "plain", "warning", "bad" };

unsigned card_start_list(struct html_writer *writer, const char *list, unsigned total, unsigned limit)
{
	SET(writer->lists, list, json_pack("{s:[], s:o}", "cards", "total", json_values_count(total)));
	return MIN(total, limit);
}

/* Findings that differ only in their lines have the same fingerprint. */
static json_t *new_id(struct html_writer *writer, const struct card_heading *heading)
{
	char *id = g_strconcat(heading->list, "-", heading->key, NULL);
	unsigned uses = GPOINTER_TO_UINT(g_hash_table_lookup(writer->ids, id)) + 1;
	json_t *value = uses > 1 ? json_sprintf("%s-%u", id, uses) : json_string(id);

	g_hash_table_replace(writer->ids, id, GUINT_TO_POINTER(uses));
	return value;
}

struct card card_new(struct html_writer *writer, struct card_heading heading)
{
	json_t *value =
		json_pack("{s:o, s:o, s:s, s:o, s:o, s:o, s:[]}", "id", new_id(writer, &heading), "badge",
			  json_values_text(heading.badge), "tone", tone_names[heading.tone], "message",
			  json_values_text(heading.message), "stack", html_stacks_add(writer->stacks, heading.stack),
			  "figure", json_values_text(heading.figure), "body");

	json_array_append_new(json_object_get(json_object_get(writer->lists, heading.list), "cards"), value);
	return (struct card){ writer, value };
}

static void add(struct card card, json_t *item)
{
	json_array_append_new(json_object_get(card.value, "body"), item);
}

G_GNUC_PRINTF(1, 0) static json_t *formatted(const char *format, va_list arguments)
{
	return json_values_take_text(g_strdup_vprintf(format, arguments));
}

void card_set_remark(struct card card, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	SET(card.value, "remark", formatted(format, arguments));
	va_end(arguments);
}

void card_say(struct card card, enum tone tone, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(card, json_pack("{s:o, s:s}", "text", formatted(format, arguments), "tone", tone_names[tone]));
	va_end(arguments);
}

G_GNUC_PRINTF(4, 0)
static void add_stack(struct card card, const struct stack *stack, bool is_closed, const char *format,
		      va_list arguments)
{
	if (stack)
		add(card, json_pack("{s:o, s:o, s:b}", "heading", formatted(format, arguments), "stack",
				    html_stacks_add(card.writer->stacks, stack), "closed", is_closed));
}

void card_add_stack(struct card card, const struct stack *stack, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_stack(card, stack, false, format, arguments);
	va_end(arguments);
}

void card_add_closed_stack(struct card card, const struct stack *stack, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_stack(card, stack, true, format, arguments);
	va_end(arguments);
}

static json_t *take_texts(GPtrArray *texts)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < texts->len; i++)
		json_array_append_new(list, json_values_text(texts->pdata[i]));
	g_ptr_array_unref(texts);
	return list;
}

void card_add_lines(struct card card, const char *heading, GPtrArray *lines)
{
	if (lines->len)
		add(card, json_pack("{s:o, s:o}", "heading", json_values_text(heading), "lines", take_texts(lines)));
	else
		g_ptr_array_unref(lines);
}

void card_add_path(struct card card, GPtrArray *steps)
{
	add(card, json_pack("{s:o}", "path", take_texts(steps)));
}

void card_add_tests(struct card card, json_t *tests)
{
	add(card, json_pack("{s:o}", "tests", tests));
}
