#include "tool/render/json/usage.h"

#include "tool/render/json/report.h"
#include "tool/render/shared/describe_usage.h"

/* Takes `list`. */
static json_t *path_value(GPtrArray *list)
{
	g_autoptr(GPtrArray) steps = list;
	json_t *path = json_array();

	for (unsigned i = 0; i < steps->len; i++)
		json_array_append_new(path, json_values_text(steps->pdata[i]));
	return path;
}

static json_t *site_value(const struct retention *retention, const struct retention_site *site, unsigned path_limit)
{
	unsigned shown = MIN(site->paths->len, path_limit);
	json_t *value = json_values_amount(site->amount), *paths = json_array(), *members = json_array();

	for (unsigned i = 0; i < shown; i++) {
		const struct retention_path *path = site->paths->pdata[i];

		json_array_append_new(paths, path_value(describe_path(retention, path)));
		json_array_append_new(members, json_values_text(path->member));
	}
	SET(value, "origin", json_values_take_text(describe_origin(site->stack)));
	SET(value, "paths", paths);
	SET(value, "members", members);
	SET(value, "other_paths", json_values_count(site->paths->len - shown));
	SET(value, "stack", json_report_stack(site->stack));
	return value;
}

static json_t *root_value(const struct retention *retention, const struct named_root *named_root)
{
	json_t *value = json_values_amount(named_root->retained);

	SET(value, "name", json_values_take_text(describe_root(retention, named_root)));
	return value;
}

static json_t *mappings_value(const struct retention *retention, unsigned limit)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < MIN(retention->mappings->len, limit); i++) {
		const struct retention_mapping *mapping = retention->mappings->pdata[i];

		json_array_append_new(list, json_pack("{s:o, s:o, s:o, s:o, s:o}", "count",
						      json_values_count(mapping->amount.blocks), "bytes",
						      json_values_count(mapping->amount.bytes), "origin",
						      json_values_take_text(describe_origin(mapping->stack)), "path",
						      path_value(describe_mapping_path(retention, mapping)), "stack",
						      json_report_stack(mapping->stack)));
	}
	return list;
}

json_t *json_usage_retention(const struct retention *retention, struct retention_limits limits)
{
	json_t *value = json_pack("{s:i}", "schema", JSON_SCHEMA), *roots = json_array(), *sites = json_array();

	for (unsigned i = 0; i < MIN(retention->named_roots->len, limits.named_roots); i++)
		json_array_append_new(roots, root_value(retention, retention->named_roots->pdata[i]));
	for (unsigned i = 0; i < MIN(retention->sites->len, limits.sites); i++)
		json_array_append_new(sites, site_value(retention, retention->sites->pdata[i], limits.paths));
	json_object_update_new(value, json_values_amount(retention->total));
	SET(value, "roots", roots);
	SET(value, "site_count", json_values_count(retention->sites->len));
	SET(value, "sites", sites);
	SET(value, "mappings", mappings_value(retention, limits.sites));
	return value;
}

static json_t *change_value(const struct change *change)
{
	json_t *value = json_object();

	SET(value, "before", json_integer(change->before));
	SET(value, "after", json_integer(change->after));
	SET(value, "blocks_before", json_integer(change->blocks_before));
	SET(value, "blocks_after", json_integer(change->blocks_after));
	if (change->stack)
		SET(value, "stack", json_report_stack(change->stack));
	return value;
}

json_t *json_usage_changes(const struct growth *growth, unsigned limit)
{
	json_t *contexts = json_array();

	for (unsigned i = 0; i < MIN(growth->changes->len, limit); i++)
		json_array_append_new(contexts, change_value(growth->changes->pdata[i]));
	return contexts;
}

json_t *json_usage_growth(const struct growth *growth, enum measure measure, unsigned limit)
{
	return json_pack("{s:i, s:s, s:o, s:o, s:o}", "schema", JSON_SCHEMA, "measure", measure_table[measure].name,
			 "total", change_value(&growth->total), "context_count",
			 json_values_count(growth->changes->len), "contexts", json_usage_changes(growth, limit));
}
