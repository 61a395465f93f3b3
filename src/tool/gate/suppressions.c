#include "tool/gate/suppressions.h"

#include "tool/gate/known_leaks.h"
#include "tool/gate/matcher.h"
#include "tool/model/resources.h"

#include <string.h>

struct set {
	GPtrArray *entries;
	struct matcher *matcher;
};

struct suppressions {
	struct model *model;
	struct suppression outside; /* stands for all that THROUGH leaves out */
	struct set *files;
	GPtrArray *notices;
	GHashTable *built_in;   /* sets, by their text */
	GHashTable *of_process; /* a list of those */
};

static struct set *set_new(void)
{
	struct set *set = g_new0(struct set, 1);

	set->entries = g_ptr_array_new_with_free_func((GDestroyNotify)suppression_free);
	return set;
}

static void set_free(void *data)
{
	struct set *set = data;

	g_clear_pointer(&set->matcher, matcher_free);
	g_ptr_array_unref(set->entries);
	g_free(set);
}

static bool add_built_in(void *self, const struct process *process, const char *text, const char *file, GError **error)
{
	struct suppressions *suppressions = self;
	struct set *set = g_hash_table_lookup(suppressions->built_in, text);

	if (!set) {
		struct lines lines;

		set = set_new();
		bool read =
			lines_over(&lines, *file ? file : "__lsan_default_suppressions()", text, strlen(text), error) &&
			suppression_read_all(&lines, set->entries, suppressions->notices, error);

		lines_close(&lines);
		if (!read) {
			set_free(set);
			return false;
		}
		g_hash_table_insert(suppressions->built_in, g_strdup(text), set);
	}
	GSList *others = g_slist_copy(g_hash_table_lookup(suppressions->of_process, process));

	g_hash_table_insert(suppressions->of_process, (void *)process, g_slist_append(others, set));
	return true;
}

static bool applies(void *self, const struct process *process)
{
	const struct suppressions *suppressions = self;

	return suppressions->files->entries->len || suppressions->model->options->through ||
	       g_hash_table_contains(suppressions->of_process, process);
}

static const struct suppression *match(struct suppressions *suppressions, const struct process *process,
				       const struct context *context, unsigned targets)
{
	GSList sets = { suppressions->files, g_hash_table_lookup(suppressions->of_process, process) };
	const struct suppression *found = NULL;

	for (const GSList *link = &sets; link && context && !found; link = link->next) {
		struct set *set = link->data;

		if (!set->entries->len)
			continue;
		if (!set->matcher)
			set->matcher = matcher_new(set->entries, suppressions->model->contexts);
		found = matcher_find(set->matcher, context, targets);
	}
	return found;
}

/* A stack that was not taken whole may pass through anything. */
static const struct suppression *match_outside(struct suppressions *suppressions, const struct context *context)
{
	const struct model *model = suppressions->model;

	if (!model->options->through || !context)
		return NULL;
	for (; context; context = context->caller)
		if (context->location->kind == FRAME_UNSAMPLED ||
		    (context->location->module && model_is_through(model, context->location->module->path)))
			return NULL;
	return &suppressions->outside;
}

static const struct suppression *match_leak(void *self, const struct process *process, const struct context *site,
					    enum leak_kind kind)
{
	const struct model *model = ((struct suppressions *)self)->model;
	const struct suppression *found = match(self, process, site, 1U << kind);

	if (!found && kind != LEAK_REACHABLE && model->options->default_suppressions)
		found = known_leaks_match(model->contexts, site);
	return found ? found : match_outside(self, site);
}

static const struct suppression *match_error(void *self, const struct process *process, const struct heap_error *error)
{
	if (error->record.access == ACCESS_REQUEST)
		return match(self, process, error->stack, SUPPRESS_REQUEST);
	if (error->record.access == ACCESS_CLOSE)
		return match(self, process, error->stack, SUPPRESS_CLOSE);
	return match(self, process, error->stack ? error->stack : error->allocated,
		     error->record.access == ACCESS_RELEASE ? SUPPRESS_FREE : SUPPRESS_ACCESS);
}

static const struct suppression *match_description(const struct set *set, const struct resource *resource)
{
	for (unsigned i = 0; set && i < set->entries->len; i++) {
		struct suppression *entry = set->entries->pdata[i];

		if (entry->description && entry->targets & FINDING_OF_RESOURCE(resource->record.kind) &&
		    g_pattern_match_simple(entry->description, resource->description)) {
			entry->used = true;
			return entry;
		}
	}
	return NULL;
}

static const struct suppression *match_resource(void *self, const struct resource *resource)
{
	struct suppressions *suppressions = self;
	const struct suppression *found =
		match(self, resource->process, resource->context, FINDING_OF_RESOURCE(resource->record.kind));

	GSList sets = { suppressions->files, g_hash_table_lookup(suppressions->of_process, resource->process) };

	for (const GSList *link = &sets; link && !found; link = link->next)
		found = match_description(link->data, resource);
	return found ? found : match_outside(suppressions, resource->context);
}

static bool read_files(const char *list, GPtrArray *entries, GPtrArray *notices, GError **error)
{
	size_t length = 0;
	bool read = true;

	for (const char *item; read && (item = options_next_item(&list, &length));) {
		g_autofree char *path = g_strndup(item, length);
		struct lines lines;

		read = lines_open(&lines, path, "the suppression file", error) &&
		       suppression_read_all(&lines, entries, notices, error);
		lines_close(&lines);
	}
	return read;
}

struct suppressions *suppressions_attach(struct model *model, GError **error)
{
	struct suppressions *suppressions = g_new(struct suppressions, 1);

	*suppressions =
		(struct suppressions){ .model = model,
				       .outside = { "outside THROUGH", "THROUGH" },
				       .files = set_new(),
				       .notices = g_ptr_array_new_with_free_func(g_free),
				       .built_in = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, set_free),
				       .of_process =
					       g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free) };
	if (!read_files(model->options->suppressions, suppressions->files->entries, suppressions->notices, error)) {
		suppressions_free(suppressions);
		return NULL;
	}
	model->suppressor = (struct suppressor){ .self = suppressions,
						 .notices = suppressions->notices,
						 .add_built_in = add_built_in,
						 .applies = applies,
						 .match_leak = match_leak,
						 .match_error = match_error,
						 .match_resource = match_resource };
	return suppressions;
}

void suppressions_free(struct suppressions *suppressions)
{
	set_free(suppressions->files);
	g_ptr_array_unref(suppressions->notices);
	g_hash_table_unref(suppressions->built_in);
	g_hash_table_unref(suppressions->of_process);
	g_free(suppressions);
}

const GPtrArray *suppressions_entries(const struct suppressions *suppressions)
{
	return suppressions->files->entries;
}
