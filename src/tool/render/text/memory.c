#include "tool/render/text/memory.h"

#include "tool/render/shared/describe_memory.h"
#include "tool/render/text/stack.h"

enum { BRIEF_ROWS = 3 };

/* Takes `lines`. */
static void print_lines(struct page *page, enum style style, const char *indent, GPtrArray *lines)
{
	for (unsigned i = 0; i < lines->len; i++)
		page_line(page, style, "%s%s", indent, (char *)lines->pdata[i]);
	g_ptr_array_unref(lines);
}

/* A line for each part. `before` may be NULL. */
static void print_parts(struct page *page, const struct trace_memory *figures, const struct trace_memory *before)
{
	uint64_t resident = memory_resident(figures);

	page_gap(page);
	page_print(page, STYLE_BOLD, "resident: %s", SIZE(resident));
	if (before)
		page_print(page, STYLE_PLAIN, " (%s)", DIFFERENCE((int64_t)(resident - memory_resident(before)), true));
	page_end_line(page);
	for (int part = 0; part < MEMORY_PARTS; part++) {
		uint64_t bytes = figures->parts[part];

		page_print(page, bytes ? STYLE_PLAIN : STYLE_DIM, "  %-22s %10s %5.1f%%", memory_part_phrases[part],
			   SIZE(bytes), 100 * (double)bytes / (double)MAX(resident, 1));
		if (before && bytes != before->parts[part])
			page_print(page, STYLE_PLAIN, " %12s",
				   DIFFERENCE((int64_t)(bytes - before->parts[part]), true));
		page_end_line(page);
	}
	print_lines(page, STYLE_DIM, "  ", describe_memory_remarks(figures));
}

/* Takes `figures`. */
static void print_entry(struct page *page, enum style style, char *figures, const struct memory_row *row,
			bool has_stack, bool brief)
{
	g_autofree char *holder = describe_holder(row);

	page_print(page, style, "%s", figures);
	page_line(page, has_stack ? STYLE_BOLD : STYLE_PLAIN, " from %s", holder);
	if (has_stack && row->usage.stack->count)
		text_stack_print(page, row->usage.stack, brief);
	g_free(figures);
}

static void print_rest(struct page *page, unsigned count, unsigned shown, const char *noun)
{
	if (count > shown)
		page_line(page, STYLE_DIM, "  ... and %s (--detail all)", COUNT(count - shown, noun));
}

/* The blocks that pin free memory, if there is much of that. */
static void print_pins(struct page *page, const struct model *model, struct usage_style style)
{
	g_autoptr(GPtrArray) pins = memory_rows_of_kind(model, ROW_PIN);
	g_autofree char *remark = describe_missing_pins(model, pins);

	for (unsigned i = 0; i < MIN(pins->len, style.limit); i++) {
		page_gap(page);
		print_entry(page, STYLE_WARNING, describe_row(pins->pdata[i]), pins->pdata[i], true, style.brief);
	}
	page_gap(page);
	if (remark)
		page_line(page, STYLE_WARNING, "%s", remark);
}

void text_memory_print(struct page *page, const struct model *model, struct usage_style style)
{
	if (model->profile->memory->is_known)
		print_parts(page, &model->profile->memory->figures, NULL);
	for (enum row_kind kind = ROW_MAPPING; kind < ROW_PIN && style.limit; kind++) {
		g_autoptr(GPtrArray) rows = memory_rows_of_kind(model, kind);
		unsigned shown = style.brief ? MIN(rows->len, BRIEF_ROWS) : rows->len;

		if (kind == ROW_MAPPING)
			page_gap(page);
		for (unsigned i = 0; i < shown; i++)
			print_entry(page, STYLE_PLAIN, describe_row(rows->pdata[i]), rows->pdata[i], !style.brief,
				    false);
		print_rest(page, rows->len, shown, "other context");
	}
	print_pins(page, model, style);
}

void text_memory_print_change(struct page *page, const struct model *older, const struct model *newer,
			      struct usage_style style)
{
	if (!older->profile->memory->is_known || !newer->profile->memory->is_known)
		return;
	print_parts(page, &newer->profile->memory->figures, &older->profile->memory->figures);
	for (enum row_kind kind = ROW_MAPPING; kind < ROW_PIN; kind++) {
		struct growth growth = growth_of_rows(older, newer, kind);

		for (unsigned i = 0; i < MIN(growth.changes->len, style.limit); i++) {
			const struct change *change = growth.changes->pdata[i];
			bool grew = change_amount(change) > 0 || change_blocks(change) > 0;

			page_gap(page);
			print_entry(page, grew ? STYLE_BAD : STYLE_GOOD,
				    describe_row_change(kind, change_amount(change), change_blocks(change)),
				    &(struct memory_row){ { change->stack }, kind }, true, style.brief);
		}
		print_rest(page, growth.changes->len, style.limit, "other context");
		growth_clear(&growth);
	}
	print_pins(page, newer, style);
}

static void print_grower(struct page *page, const struct grower *grower, unsigned number, bool brief)
{
	g_autofree char *holder = describe_holder(&grower->now);
	g_autofree char *figures = describe_grower(grower);

	page_gap(page);
	page_print(page, STYLE_BAD, "#%u %s: %s", number, row_kind_names[grower->now.kind],
		   describe_rate(grower->now.kind, grower_rate(grower)).text);
	page_line(page, STYLE_BOLD, " from %s", holder);
	page_line(page, STYLE_PLAIN, "  %s", figures);
	if (grower->now.usage.stack->count)
		text_stack_print(page, grower->now.usage.stack, brief);
}

void text_memory_print_forecast(struct page *page, const struct model *model, const struct forecast *forecast,
				struct usage_style style)
{
	const struct process *process = model->processes->pdata[0];
	g_autofree char *command = describe_command(process);
	g_autofree char *summary = describe_forecast(forecast);

	page_line(page, STYLE_BOLD, "pid %d: %s", process->pid, command);
	if (model->profile->memory->is_known)
		print_parts(page, &model->profile->memory->figures, (const void *)forecast->figures->data);
	print_pins(page, model, style);
	for (unsigned i = 0; i < MIN(forecast->growers->len, style.limit); i++)
		print_grower(page, forecast->growers->pdata[i], i + 1, style.brief);
	page_gap(page);
	print_rest(page, forecast->growers->len, style.limit, "other context");
	page_line(page, STYLE_BOLD, "%s", summary);
	print_lines(page, STYLE_WARNING, "", describe_forecast_details(forecast));
}
