#include "tool/events/origins.h"

#include "tool/base/table.h"
#include "tool/model/model.h"
#include "tool/render/shared/describe.h"

#include <stdlib.h>
#include <string.h>

struct origins {
	struct model *model;
	GHashTable *names; /* of each context */
};

struct origins *origins_load(const char *path, const struct options *options, GError **error)
{
	struct origins *origins = g_new(struct origins, 1);

	*origins = (struct origins){ model_new(options), g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	origins->model->sites_by_number = table_new(NULL);
	struct trace_input input = model_input(origins->model, NULL);

	if (!trace_input_path(&input, path, error))
		g_clear_pointer(&origins, origins_free);
	return origins;
}

void origins_free(struct origins *origins)
{
	g_hash_table_unref(origins->names);
	g_hash_table_unref(origins->model->sites_by_number);
	model_free(origins->model);
	g_free(origins);
}

void origins_name_context(struct origins *origins, struct log_entry *entry)
{
	unsigned long number = strtoul(entry->cells[COLUMN_CONTEXT], NULL, 10);
	struct context *site =
		table_find(origins->model->sites_by_number, KEY(strtoul(entry->cells[COLUMN_PID], NULL, 10), number));

	if (!number)
		entry->cells[COLUMN_CONTEXT] = "";
	if (!site)
		return;
	if (!g_hash_table_contains(origins->names, site)) {
		g_autofree char *name = describe_origin(contexts_stack(origins->model->contexts, site));

		g_hash_table_insert(origins->names, site, g_strndup(name, MIN(strlen(name), CSV_ROW_LIMIT)));
	}
	entry->cells[COLUMN_CONTEXT] = g_hash_table_lookup(origins->names, site);
}
