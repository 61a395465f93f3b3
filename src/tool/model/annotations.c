#include "tool/model/annotations.h"

#include "tool/base/table.h"
#include "tool/model/resources.h"
#include "tool/trace/trace.h"

/* The runtime nests less deeply; a damaged trace must not exhaust the stack. */
enum { DEPTH_LIMIT = 256 };

enum member { MEMBER_SCOPE, MEMBER_METRIC, MEMBER_KIND, MEMBER_GROUP, MEMBER_SCOPE_SHARE };

struct merging {
	struct model *model;
	struct annotations *all;
	const struct annotation_source *source;
	GHashTable *merged, *instances, *kinds; /* by their ids in the trace */
};

static void free_scope(void *data)
{
	struct scope *scope = data;

	g_ptr_array_unref(scope->children);
	g_ptr_array_unref(scope->metrics);
	g_free(scope);
}

static struct scope *new_scope(struct annotations *all, struct scope wanted)
{
	struct scope *scope = g_memdup2(&wanted, sizeof wanted);

	scope->children = g_ptr_array_new();
	scope->metrics = g_ptr_array_new_with_free_func(g_free);
	if (scope->parent) {
		scope->depth = scope->parent->depth + 1;
		g_ptr_array_add(scope->parent->children, scope);
	}
	g_ptr_array_add(all->owned_scopes, scope);
	return scope;
}

struct annotations *annotations_new(void)
{
	struct annotations *all = g_new(struct annotations, 1);

	*all = (struct annotations){ .kinds = g_ptr_array_new_with_free_func(g_free),
				     .groups = g_ptr_array_new_with_free_func(g_free),
				     .captioned_stacks = g_array_new(false, false, sizeof(struct captioned_stack)),
				     .members = table_new(NULL),
				     .scope_shares = table_new((GDestroyNotify)g_ptr_array_unref),
				     .owned_scopes = g_ptr_array_new_with_free_func(free_scope) };
	all->merged = new_scope(all, (struct scope){ 0 });
	all->instances = new_scope(all, (struct scope){ 0 });
	return all;
}

void annotations_free(struct annotations *all)
{
	g_ptr_array_unref(all->kinds);
	g_ptr_array_unref(all->groups);
	g_array_unref(all->captioned_stacks);
	g_hash_table_unref(all->members);
	g_hash_table_unref(all->scope_shares);
	g_ptr_array_unref(all->owned_scopes);
	g_free(all);
}

/* The member with this key; a new one is zeroed and added to the list. */
static void *member(struct annotations *all, struct key key, GPtrArray *list, size_t size)
{
	void *found = table_find(all->members, key);

	if (!found)
		g_ptr_array_add(list, found = table_put(all->members, key, g_malloc0(size)));
	return found;
}

static void *by_id(GHashTable *table, uint32_t id)
{
	return g_hash_table_lookup(table, GUINT_TO_POINTER(id));
}

static struct scope *parent_of(GHashTable *scopes, const struct trace_scope *record, struct scope *root)
{
	struct scope *parent = by_id(scopes, record->parent);

	return parent && parent->depth < DEPTH_LIMIT ? parent : root;
}

static void merge_scope(struct merging *merging, const struct trace_annotation *row)
{
	struct annotations *all = merging->all;
	const struct trace_scope *record = row->record;
	struct scope wanted = { symbols_intern(merging->model->symbols, row->name),
				symbols_intern(merging->model->symbols, row->second_name),
				parent_of(merging->merged, record, all->merged) };
	struct key key = KEY(MEMBER_SCOPE, wanted.parent, wanted.name, wanted.type);
	struct scope *scope = table_find(all->members, key);

	scope = scope ? scope : table_put(all->members, key, new_scope(all, wanted));
	trace_scope_add(&scope->figures, record);
	if (scope->parent == all->merged)
		trace_scope_add(&all->merged->figures, record);
	g_hash_table_insert(merging->merged, GUINT_TO_POINTER(record->id), scope);
	if (merging->model->options->detail != DETAIL_ALL)
		return;
	wanted.parent = parent_of(merging->instances, record, all->instances);
	wanted.figures = *record;
	wanted.pid = merging->source->process->pid;
	g_hash_table_insert(merging->instances, GUINT_TO_POINTER(record->id), new_scope(all, wanted));
	all->has_repeats |= record->count > 1;
}

static void add_metric(struct merging *merging, struct scope *scope, const struct trace_annotation *row)
{
	if (!scope)
		return;
	const char *name = symbols_intern(merging->model->symbols, row->name);
	struct metric *metric = member(merging->all, KEY(MEMBER_METRIC, scope, name), scope->metrics, sizeof *metric);

	metric->name = name;
	trace_metric_add(&metric->figures, row->record);
}

static void merge_metric(struct merging *merging, const struct trace_annotation *row)
{
	uint32_t id = ((const struct trace_metric *)row->record)->scope;

	add_metric(merging, by_id(merging->merged, id), row);
	add_metric(merging, by_id(merging->instances, id), row);
}

static void charge(struct scope *scope, const struct trace_retention_node *node)
{
	for (; scope && node->kind <= LEAK_INDIRECT; scope = scope->parent)
		amount_add(&scope->leaked, node->amount);
}

static void merge_allocation_scope(struct merging *merging, const struct trace_annotation *row)
{
	const struct annotation_source *source = merging->source;
	const struct trace_allocation_scope *record = row->record;
	const struct options *options = merging->model->options;
	struct scope *scope = by_id(merging->merged, record->scope);
	int index = trace_index(source->trace->retention_nodes, record->retention_node);

	if (!scope || index == TRACE_ABSENT || source->suppressions[index] || source->process->state != PROCESS_CHECKED)
		return;
	const struct trace_retention_node *node =
		&g_array_index(source->trace->retention_nodes, struct trace_retention_node, index);

	charge(scope, node);
	charge(by_id(merging->instances, record->scope), node);
	if (!node->amount.blocks || !(options_shown(options) & 1U << node->kind))
		return;
	struct key key = KEY(contexts_stack(merging->model->contexts, source->context_of(source->merge, node->site)),
			     node->kind);
	GPtrArray *scope_shares = table_find(merging->all->scope_shares, key);

	scope_shares = scope_shares
			       ? scope_shares
			       : table_put(merging->all->scope_shares, key, g_ptr_array_new_with_free_func(g_free));

	struct scope_share *share =
		member(merging->all, KEY(MEMBER_SCOPE_SHARE, scope_shares, scope), scope_shares, sizeof *share);

	share->scope = scope;
	amount_add(&share->amount, node->amount);
}

static void merge_kind(struct merging *merging, const struct trace_annotation *row)
{
	const struct trace_kind *record = row->record;
	const char *name = symbols_intern(merging->model->symbols, row->name);
	struct object_kind *kind =
		member(merging->all, KEY(MEMBER_KIND, name, record->is_pool != 0), merging->all->kinds, sizeof *kind);

	kind->name = name;
	kind->figures.is_pool = record->is_pool != 0;
	amount_add(&kind->figures.created, record->created);
	amount_add(&kind->figures.destroyed, record->destroyed);
	kind->figures.peak.blocks = MAX(kind->figures.peak.blocks, record->peak.blocks);
	kind->figures.peak.bytes = MAX(kind->figures.peak.bytes, record->peak.bytes);
	g_hash_table_insert(merging->kinds, GUINT_TO_POINTER(record->id), kind);
}

/* An entry that would suppress a leak from this stack suppresses its objects too. */
static bool is_suppressed(const struct merging *merging, const struct context *context)
{
	const struct suppressor *suppressor = &merging->model->suppressor;
	const struct process *process = merging->source->process;

	return model_suppresses(merging->model, process) &&
	       suppressor->match_leak(suppressor->self, process, context, LEAK_DEFINITE);
}

static void merge_objects(struct merging *merging, const struct trace_annotation *row)
{
	const struct annotation_source *source = merging->source;
	const struct trace_objects *record = row->record;
	const struct object_kind *kind = by_id(merging->kinds, record->kind);
	const struct context *context = source->context_of(source->merge, record->site);

	/* A process that a guard fault cut short had no chance to destroy its objects. */
	if (!kind || !context || record->fate >= FATES || is_suppressed(merging, context) ||
	    (record->fate == FATE_ALIVE && source->process->state != PROCESS_CHECKED))
		return;
	struct object_group *group = member(merging->all, KEY(MEMBER_GROUP, kind, context, record->fate),
					    merging->all->groups, sizeof *group);

	if (!group->kind)
		*group = (struct object_group){ kind, context, record->fate, record->is_handle, record->example };
	amount_add(&group->amount, record->amount);
	process_set_add(&group->seen_in, source->process);
}

static void merge_captioned_stack(struct merging *merging, const struct trace_annotation *row)
{
	const struct annotation_source *source = merging->source;
	struct captioned_stack captioned = {
		symbols_intern(merging->model->symbols, row->name),
		source->context_of(source->merge, ((const struct trace_captioned_stack *)row->record)->node)
	};

	g_array_append_val(merging->all->captioned_stacks, captioned);
}

static void merge_into_resources(struct merging *merging, const struct trace_annotation *row)
{
	const struct trace_resource *resource = row->type == TRACE_RESOURCE ? row->record : NULL;

	resources_merge(merging->model, merging->source, row,
			resource ? by_id(merging->merged, resource->scope) : NULL);
}

void annotations_merge(struct model *model, const struct annotation_source *source)
{
	static void (*const mergers[])(struct merging *, const struct trace_annotation *) = {
		[TRACE_SCOPE] = merge_scope,
		[TRACE_METRIC] = merge_metric,
		[TRACE_ALLOCATION_SCOPE] = merge_allocation_scope,
		[TRACE_KIND] = merge_kind,
		[TRACE_OBJECTS] = merge_objects,
		[TRACE_CAPTIONED_STACK] = merge_captioned_stack,
		[TRACE_RESOURCE] = merge_into_resources,
		[TRACE_HELD_MAPPING] = merge_into_resources,
		[TRACE_CRASH] = merge_into_resources,
	};
	g_autoptr(GHashTable) merged = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) instances = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
	struct merging merging = { model, model->profile->annotations, source, merged, instances, kinds };
	const GArray *rows = source->trace->annotations;

	for (unsigned i = 0; i < rows->len; i++) {
		const struct trace_annotation *row = &g_array_index(rows, struct trace_annotation, i);

		mergers[row->type](&merging, row);
	}
}

static int by_bytes(const void *left, const void *right)
{
	return table_descending((*(struct scope_share *const *)left)->amount.bytes,
				(*(struct scope_share *const *)right)->amount.bytes);
}

const GPtrArray *annotations_scope_shares(const struct annotations *all, const struct stack *stack, enum leak_kind kind)
{
	GPtrArray *scope_shares = table_find(all->scope_shares, KEY(stack, kind));

	if (scope_shares)
		g_ptr_array_sort(scope_shares, by_bytes);
	return scope_shares;
}

static void list_below(const struct scope *parent, GPtrArray *list)
{
	for (unsigned i = 0; i < parent->children->len; i++) {
		struct scope *scope = parent->children->pdata[i];
		unsigned position = list->len;

		g_ptr_array_add(list, scope);
		list_below(scope, list);
		if (list->len == position + 1 && !scope->figures.count && !scope->leaked.blocks && !scope->metrics->len)
			g_ptr_array_set_size(list, (int)position);
	}
}

GPtrArray *scope_list(const struct scope *root)
{
	GPtrArray *list = g_ptr_array_new();

	list_below(root, list);
	return list;
}

static bool recurs(const struct scope *scope)
{
	const struct scope *outer = scope->parent;

	while (outer && (outer->name != scope->name || outer->type != scope->type))
		outer = outer->parent;
	return outer != NULL;
}

static int by_time(const void *left, const void *right)
{
	return table_descending(((const struct scope *)left)->figures.time,
				((const struct scope *)right)->figures.time);
}

GArray *scope_flatten(const struct scope *root)
{
	g_autoptr(GPtrArray) scopes = scope_list(root);
	g_autoptr(GHashTable) positions = table_new(NULL);
	GArray *flat = g_array_new(false, false, sizeof(struct scope));

	for (unsigned i = 0; i < scopes->len; i++) {
		const struct scope *scope = scopes->pdata[i];
		struct key key = KEY(scope->name, scope->type);

		if (!scope->figures.count)
			continue;
		if (!table_find(positions, key)) {
			g_array_append_vals(flat, &(struct scope){ scope->name, scope->type }, 1);
			table_put(positions, key, GUINT_TO_POINTER(flat->len));
		}
		struct scope *sum =
			&g_array_index(flat, struct scope, GPOINTER_TO_UINT(table_find(positions, key)) - 1);

		sum->figures.count += scope->figures.count;
		sum->figures.time += recurs(scope) ? 0 : scope->figures.time;
	}
	g_array_sort(flat, by_time);
	return flat;
}

char *scope_path(const struct scope *scope)
{
	GString *path = g_string_new(scope->name);

	while ((scope = scope->parent) && scope->name)
		g_string_prepend(g_string_prepend(path, SCOPE_SEPARATOR), scope->name);
	return g_string_free(path, false);
}
