#include "tool/render/json/annotations.h"

#include "tool/render/json/values.h"

#include <math.h>

static void set_count(json_t *object, const char *key, uint64_t count)
{
	SET(object, key, json_values_count(count));
}

static json_t *number_value(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

void json_annotations_add_leak_scopes(json_t *value, const struct report *report, const struct leak *leak)
{
	const GPtrArray *scope_shares =
		annotations_scope_shares(report->input.model->profile->annotations, leak->stack, leak->kind);
	json_t *list = json_array();

	for (unsigned i = 0; scope_shares && i < scope_shares->len; i++) {
		const struct scope_share *share = scope_shares->pdata[i];
		json_t *part = json_pack("{s:o}", "path", json_values_take_text(scope_path(share->scope)));

		set_count(part, "blocks", share->amount.blocks);
		set_count(part, "bytes", share->amount.bytes);
		json_array_append_new(list, part);
	}
	SET(value, "scope", scope_shares ? json_incref(json_object_get(json_array_get(list, 0), "path")) : json_null());
	SET(value, "scopes", list);
}

static json_t *metrics_value(const struct scope *scope)
{
	json_t *metrics = json_object();

	for (unsigned i = 0; i < scope->metrics->len; i++) {
		const struct metric *metric = scope->metrics->pdata[i];
		const struct trace_metric *figures = &metric->figures;
		g_autofree char *name = g_utf8_make_valid(metric->name, -1);

		SET(metrics, name,
		    json_pack("{s:o, s:o, s:o, s:o}", "sum", number_value(figures->sum), "min",
			      number_value(figures->least), "max", number_value(figures->most), "count",
			      json_values_count(figures->count)));
	}
	return metrics;
}

static json_t *timing_value(const struct scope *scope)
{
	json_t *value = json_pack("{s:o, s:o}", "name", json_values_text(scope->name), "type",
				  json_values_text(*scope->type ? scope->type : NULL));

	set_count(value, "count", scope->figures.count);
	set_count(value, "time_ns", scope->figures.time);
	return value;
}

static json_t *scope_value(const struct scope *scope)
{
	const struct trace_scope *figures = &scope->figures;
	json_t *value = timing_value(scope);

	SET(value, "path", json_values_take_text(scope_path(scope)));
	set_count(value, "depth", scope->depth - 1);
	set_count(value, "open", figures->open);
	set_count(value, "allocations", figures->allocated.blocks);
	set_count(value, "frees", figures->freed.blocks);
	set_count(value, "bytes_allocated", figures->allocated.bytes);
	set_count(value, "bytes_freed", figures->freed.bytes);
	set_count(value, "peak_bytes", figures->peak_bytes);
	set_count(value, "leaked_blocks", scope->leaked.blocks);
	set_count(value, "leaked_bytes", scope->leaked.bytes);
	SET(value, "metrics", metrics_value(scope));
	if (scope->pid) {
		SET(value, "pid", json_integer(scope->pid));
		SET(value, "thread", json_integer(figures->tid));
		set_count(value, "start_ns", figures->start);
	}
	return value;
}

static json_t *scopes_value(const struct scope *root)
{
	g_autoptr(GPtrArray) scopes = scope_list(root);
	json_t *list = json_array();

	for (unsigned i = 0; i < scopes->len; i++)
		json_array_append_new(list, scope_value(scopes->pdata[i]));
	return list;
}

static json_t *times_value(const struct scope *root)
{
	g_autoptr(GArray) flat = scope_flatten(root);
	json_t *list = json_array();

	for (unsigned i = 0; i < flat->len; i++)
		json_array_append_new(list, timing_value(&g_array_index(flat, struct scope, i)));
	return list;
}

static json_t *kind_value(const struct object_kind *kind)
{
	const struct trace_kind *figures = &kind->figures;
	struct trace_amount live = amount_less(figures->created, figures->destroyed);
	json_t *value = json_pack("{s:o}", figures->is_pool ? "name" : "kind", json_values_text(kind->name));

	set_count(value, figures->is_pool ? "allocations" : "created", figures->created.blocks);
	set_count(value, figures->is_pool ? "frees" : "destroyed", figures->destroyed.blocks);
	set_count(value, "live", live.blocks);
	set_count(value, "peak", figures->peak.blocks);
	set_count(value, "bytes", figures->created.bytes);
	set_count(value, "live_bytes", live.bytes);
	set_count(value, "peak_bytes", figures->peak.bytes);
	if (!figures->is_pool)
		json_object_update_new(value, json_pack("{s:[], s:[]}", "survivors", "unknown"));
	return value;
}

static void add_finding(json_t *kind, const struct object_finding *objects, json_t *stack)
{
	enum object_fate fate = objects->first->fate;
	json_t *value = json_object();

	set_count(value, "count", objects->amount.blocks);
	set_count(value, "bytes", objects->amount.bytes);
	set_count(value, "example", objects->first->example);
	SET(value, "replaced", json_boolean(fate == FATE_REPLACED));
	SET(value, "fingerprint", json_string(objects->fingerprint->digits));
	SET(value, "stack", stack);
	json_array_append_new(json_object_get(kind, fate == FATE_UNKNOWN ? "unknown" : "survivors"), value);
}

void json_annotations_add(json_t *document, const struct report *report, json_stack_writer *write_stack, void *data)
{
	const struct annotations *annotations = report->input.model->profile->annotations;
	g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
	json_t *objects = json_array(), *pools = json_array();

	for (unsigned i = 0; i < annotations->kinds->len; i++) {
		struct object_kind *kind = annotations->kinds->pdata[i];
		json_t *value = kind_value(kind);

		g_hash_table_insert(values, kind, value);
		json_array_append_new(kind->figures.is_pool ? pools : objects, value);
	}
	for (unsigned i = 0; i < report->objects->len; i++) {
		const struct object_finding *finding = report->objects->pdata[i];

		add_finding(g_hash_table_lookup(values, finding->first->kind), finding,
			    write_stack(data, finding->stack));
	}
	SET(document, "scopes", scopes_value(annotations->merged));
	SET(document, "scope_times", times_value(annotations->merged));
	SET(document, "scope_instances", scopes_value(annotations->instances));
	SET(document, "objects", objects);
	SET(document, "pools", pools);
}
