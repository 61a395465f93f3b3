#include "tool/render/json/memory.h"

#include "tool/live/discovery.h"
#include "tool/render/json/report.h"
#include "tool/render/json/usage.h"
#include "tool/render/shared/describe_memory.h"

static const char *const list_names[ROW_KINDS] = { "heap", "mappings", "threads", "descriptors", "pins" };

/* `resident_bytes` and `parts`. */
static json_t *parts_of(const struct trace_memory *figures)
{
	json_t *parts = json_object();

	for (int part = 0; part < MEMORY_PARTS; part++)
		SET(parts, memory_part_names[part], json_values_count(figures->parts[part]));
	return json_pack("{s:o, s:o}", "resident_bytes", json_values_count(memory_resident(figures)), "parts", parts);
}

static json_t *row_value(const struct memory_row *row)
{
	json_t *value = json_pack("{s:s, s:I, s:I}", "kind", row_kind_names[row->kind], "count",
				  (json_int_t)row->usage.blocks, "bytes", (json_int_t)row->size);

	if (row->kind != ROW_HEAP && row->kind != ROW_DESCRIPTOR)
		SET(value, row->kind == ROW_PIN ? "pinned_bytes" : "resident_bytes", json_integer(row->usage.amount));
	SET(value, "origin", json_values_take_text(describe_holder(row)));
	SET(value, "stack", json_report_stack(row->usage.stack));
	return value;
}

static json_t *pin_size_value(const struct model *model)
{
	const struct trace_pin_size *pins = &model->profile->memory->pin_size;

	if (!pins->blocks)
		return json_null();
	return json_pack("{s:o, s:o, s:o, s:o}", "block_bytes", json_values_count(pins->size), "count",
			 json_values_count(pins->blocks), "pinned_bytes", json_values_count(pins->pinned), "global",
			 json_values_text(memory_pin_global(model)));
}

json_t *json_memory(const struct model *model)
{
	const struct trace_memory *figures = &model->profile->memory->figures;
	bool has_limit = figures->limit_kind != LIMIT_UNKNOWN;

	if (!model->profile->memory->is_known)
		return json_null();
	json_t *value = parts_of(figures);

	SET(value, "swapped_bytes", json_values_count(figures->swapped));
	SET(value, "limit_bytes", has_limit ? json_values_count(figures->limit) : json_null());
	SET(value, "available_bytes", has_limit ? json_values_count(figures->room) : json_null());
	for (enum row_kind kind = ROW_MAPPING; kind < ROW_KINDS; kind++) {
		g_autoptr(GPtrArray) rows = memory_rows_of_kind(model, kind);
		json_t *list = json_array();

		for (unsigned i = 0; i < rows->len; i++)
			json_array_append_new(list, row_value(rows->pdata[i]));
		SET(value, list_names[kind], list);
	}
	SET(value, "pin_size", pin_size_value(model));
	return value;
}

json_t *json_memory_change(const struct model *older, const struct model *newer, unsigned limit)
{
	if (!older->profile->memory->is_known || !newer->profile->memory->is_known)
		return json_null();
	json_t *value = json_pack("{s:o, s:o}", "before", json_memory(older), "after", json_memory(newer));

	for (enum row_kind kind = ROW_MAPPING; kind < ROW_PIN; kind++) {
		struct growth growth = growth_of_rows(older, newer, kind);

		SET(value, list_names[kind], json_usage_changes(&growth, limit));
		growth_clear(&growth);
	}
	return value;
}

static json_t *answer_about(const struct model *model, double seconds)
{
	const struct process *process = model->processes->pdata[0];
	json_t *command = json_array(), *notices = json_array();

	for (char **word = process->command; *word; word++)
		json_array_append_new(command, json_values_text(*word));
	for (unsigned i = 0; i < model->notices->len; i++)
		json_array_append_new(notices, json_values_text(model->notices->pdata[i]));
	return json_pack("{s:i, s:i, s:o, s:f, s:o, s:o}", "schema", JSON_SCHEMA, "pid", process->pid, "command",
			 command, "seconds", seconds, "memory", json_memory(model), "notices", notices);
}

json_t *json_memory_top(const struct trends *trends, unsigned limit)
{
	const struct trace_summary *summary = &trends_process(trends)->summary;
	struct trace_amount live = amount_less(summary->allocated, summary->freed);
	json_t *value = answer_about(trends->model, trends->seconds), *contexts = json_array();
	unsigned listed[ROW_KINDS] = { 0 };

	for (unsigned i = 0; i < trends->list->len; i++) {
		const struct trend *trend = &g_array_index(trends->list, struct trend, i);

		if (listed[trend->now.kind]++ >= limit)
			continue;
		json_t *context = row_value(&trend->now);

		SET(context, "per_second",
		    json_real(trend->now.kind >= ROW_THREAD ? trend->count_rate : trend->amount_rate));
		json_array_append_new(contexts, context);
	}
	SET(value, "heap",
	    json_pack("{s:o, s:o, s:o, s:f}", "live_blocks", json_values_count(live.blocks), "live_bytes",
		      json_values_count(live.bytes), "peak_bytes", json_values_count(summary->peak.bytes), "per_second",
		      trends->heap_rate));
	SET(value, "contexts", contexts);
	return value;
}

static json_t *time_left(double seconds)
{
	return seconds < 0 ? json_null() : json_real(seconds);
}

json_t *json_memory_forecast(const struct model *model, const struct forecast *forecast, unsigned limit)
{
	json_t *value = answer_about(model, forecast->seconds), *growing = json_array(), *parts = json_object();

	for (unsigned i = 0; i < MIN(forecast->growers->len, limit); i++) {
		const struct grower *grower = forecast->growers->pdata[i];
		json_t *entry = row_value(&grower->now);

		SET(entry, "per_second", json_real(grower_rate(grower)));
		SET(entry, "bytes_per_second", json_real(grower->bytes.per_second));
		SET(entry, "growth_bytes", json_integer(grower->bytes.growth));
		json_array_append_new(growing, entry);
	}
	for (int part = 0; part < MEMORY_PARTS; part++)
		if (forecast->parts[part].grows)
			SET(parts, memory_part_names[part], json_real(forecast->parts[part].per_second));
	SET(value, "readings", json_values_count(forecast->readings));
	SET(value, "growing", growing);
	SET(value, "growing_parts", parts);
	SET(value, "growth_bytes", json_integer(forecast->bytes));
	SET(value, "growth_resources", json_integer(forecast->resources));
	SET(value, "seconds_to_memory_limit", time_left(forecast->seconds_to_memory_limit));
	SET(value, "seconds_to_descriptor_limit", time_left(forecast->seconds_to_descriptor_limit));
	return value;
}

json_t *json_memory_processes(const GPtrArray *processes)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < processes->len; i++) {
		const struct listed_process *process = processes->pdata[i];

		json_array_append_new(list,
				      json_pack("{s:i, s:i, s:o, s:o}", "pid", process->pid, "parent", process->parent,
						"resident_bytes", json_values_count(process->resident), "name",
						json_values_text(process->name)));
	}
	return json_pack("{s:i, s:o}", "schema", JSON_SCHEMA, "processes", list);
}
