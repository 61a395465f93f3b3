#include "tool/model/retention.h"

#include "tool/base/table.h"
#include "tool/model/member_names.h"
#include "tool/model/resources.h"

struct builder {
	const struct model *model;
	struct retention *retention;
	GHashTable *named_roots, *sites, *paths;
	GHashTable *shares;  /* struct share, by stack */
	GHashTable *by_node; /* the path of each retention node */
	struct member_names *members;
};

/* What one stack adds to its site. */
struct share {
	struct retention_site *site;
	uint64_t bytes;
};

static const char *variable_of(const struct model *model, const struct root *root)
{
	bool is_global = root && root->kind == ROOT_GLOBAL && root->module;

	return is_global ? symbols_variable(model->symbols, root->module, root->address) : NULL;
}

static struct named_root *named_root_of(struct builder *builder, const struct root *root)
{
	const char *variable = variable_of(builder->model, root);
	struct key key = variable ? KEY(root->module, variable) : KEY(root);
	struct named_root *named_root = table_find(builder->named_roots, key);

	if (!named_root) {
		named_root = table_put(builder->named_roots, key, g_new(struct named_root, 1));
		*named_root = (struct named_root){ root, variable };
		g_ptr_array_add(builder->retention->named_roots, named_root);
	}
	return named_root;
}

static struct retention_site *site_of(struct builder *builder, const struct stack *stack)
{
	const struct frame *origin = stack_origin_frame(stack);
	struct key key = origin ? KEY(origin->module, origin->function, origin->file,
				      origin->line ? origin->line : origin->offset)
				: KEY(NULL);
	struct retention_site *site = table_find(builder->sites, key);

	if (!site) {
		site = table_put(builder->sites, key, g_new(struct retention_site, 1));
		*site = (struct retention_site){ origin, stack, .paths = g_ptr_array_new_with_free_func(g_free) };
		g_ptr_array_add(builder->retention->sites, site);
	}
	return site;
}

static struct retention_site *count_at_site(struct builder *builder, const struct retention_node *node)
{
	const struct stack *stack = contexts_stack(builder->model->contexts, node->context);
	struct share *share = table_find(builder->shares, KEY(stack));

	if (!share) {
		share = table_put(builder->shares, KEY(stack), g_new(struct share, 1));
		*share = (struct share){ site_of(builder, stack) };
		share->site->stack_count++;
	}
	const struct share *leader = table_find(builder->shares, KEY(share->site->stack));

	share->bytes += node->estimate.bytes;
	if (share->bytes > leader->bytes)
		share->site->stack = stack;
	amount_add(&share->site->amount, node->estimate);
	return share->site;
}

/* A site that recurs on a path, as the nodes of a list do, is a single step of it. */
static struct retention_path *path_of(struct builder *builder, const struct named_root *named_root,
				      const struct retention_path *parent, struct retention_site *site)
{
	for (const struct retention_path *above = parent; above; above = above->parent)
		if (above->site == site)
			return (struct retention_path *)above;
	struct retention_path *path = table_find(builder->paths, KEY(named_root, parent, site));

	if (!path) {
		path = table_put(builder->paths, KEY(named_root, parent, site), g_new(struct retention_path, 1));
		*path = (struct retention_path){ named_root, parent, site };
		g_ptr_array_add(site->paths, path);
	}
	return path;
}

static void add_retention_node(struct builder *builder, const struct retention_node *node)
{
	const struct retention_path *parent = g_hash_table_lookup(builder->by_node, node->parent);
	struct named_root *named_root =
		parent ? (struct named_root *)parent->named_root : named_root_of(builder, node->root);
	struct retention_path *path = path_of(builder, named_root, parent, count_at_site(builder, node));
	const char *member = member_names_add(builder->members, node);

	/* A node that has been merged into a step above says nothing about how that step is reached. */
	if (path->parent == parent && node->amount.bytes >= path->member_bytes) {
		path->member = member;
		path->member_bytes = node->amount.bytes + 1;
	}
	path->inherited += node->pointer.inherited;
	amount_add(&path->amount, node->amount);
	amount_add(&path->estimate, node->estimate);
	if (node->kind == LEAK_POSSIBLE)
		amount_add(&path->interior, node->estimate);
	amount_add(&named_root->retained, node->estimate);
	amount_add(&builder->retention->total, node->estimate);
	g_hash_table_insert(builder->by_node, (void *)node, path);
}

static int by_bytes_at(const void *first, const void *second, void *offset)
{
	return table_descending(G_STRUCT_MEMBER(uint64_t, *(void *const *)first, GPOINTER_TO_SIZE(offset)),
				G_STRUCT_MEMBER(uint64_t, *(void *const *)second, GPOINTER_TO_SIZE(offset)));
}

#define SORT_BY(array, type, field) \
	g_ptr_array_sort_with_data(array, by_bytes_at, GSIZE_TO_POINTER(offsetof(type, field)))

static GPtrArray *mappings_of(const struct model *model)
{
	const GPtrArray *all = model->profile->resources->held_mappings;
	GPtrArray *mappings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) index = table_new(NULL);

	for (unsigned i = 0; i < all->len; i++) {
		const struct held_mapping *held = all->pdata[i];
		struct retention_mapping wanted = { .stack = contexts_stack(model->contexts, held->context),
						    .named_root = { held->root, variable_of(model, held->root) } };

		for (size_t step = 0; step < MAPPING_HOLDERS; step++)
			wanted.holders[step] = contexts_stack(model->contexts, held->holders[step]);

		const void *root = wanted.named_root.variable ? (const void *)wanted.named_root.variable : held->root;
		struct key key = KEY(wanted.stack, root, wanted.holders[0]);
		struct retention_mapping *mapping = table_find(index, key);

		if (!mapping)
			g_ptr_array_add(mappings, mapping = table_put(index, key, g_memdup2(&wanted, sizeof wanted)));
		amount_add(&mapping->amount, held->amount);
	}
	SORT_BY(mappings, struct retention_mapping, amount.bytes);
	return mappings;
}

static void free_site(void *site)
{
	g_ptr_array_unref(((struct retention_site *)site)->paths);
	g_free(site);
}

static bool is_only_inherited(const struct retention_path *path)
{
	return path->inherited && !path->amount.blocks;
}

/* What a forked child inherited is not its own, and is listed only on the way to what is. */
static void set_inherited_aside(struct retention *retention)
{
	struct retention_site *steps = g_new0(struct retention_site, 1);

	steps->paths = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(retention->steps, steps);
	for (unsigned i = retention->sites->len; i--;) {
		GPtrArray *paths = ((struct retention_site *)retention->sites->pdata[i])->paths;

		for (unsigned at = paths->len; at--;)
			if (is_only_inherited(paths->pdata[at]))
				g_ptr_array_add(steps->paths, g_ptr_array_steal_index(paths, at));
		if (!paths->len)
			g_ptr_array_add(retention->steps, g_ptr_array_steal_index(retention->sites, i));
	}
	for (unsigned i = retention->named_roots->len; steps->paths->len && i--;)
		if (!((struct named_root *)retention->named_roots->pdata[i])->retained.blocks)
			g_ptr_array_add(retention->idle_roots, g_ptr_array_steal_index(retention->named_roots, i));
}

struct retention *retention_new(const struct model *model)
{
	g_autoptr(GHashTable) named_roots = table_new(NULL);
	g_autoptr(GHashTable) sites = table_new(NULL);
	g_autoptr(GHashTable) paths = table_new(NULL);
	g_autoptr(GHashTable) shares = table_new(g_free);
	g_autoptr(GHashTable) by_node = g_hash_table_new(NULL, NULL);
	struct retention *retention = g_new(struct retention, 1);
	struct builder builder = {
		model, retention, named_roots, sites, paths, shares, by_node, member_names_new(model)
	};

	*retention = (struct retention){ .named_roots = g_ptr_array_new_with_free_func(g_free),
					 .sites = g_ptr_array_new_with_free_func(free_site),
					 .mappings = mappings_of(model),
					 .idle_roots = g_ptr_array_new_with_free_func(g_free),
					 .steps = g_ptr_array_new_with_free_func(free_site),
					 .variables = model->variables };
	for (unsigned i = 0; i < model->profile->retention_nodes->len; i++) {
		const struct retention_node *node = model->profile->retention_nodes->pdata[i];

		if (node->kind == LEAK_REACHABLE || node->kind == LEAK_POSSIBLE)
			add_retention_node(&builder, node);
	}
	member_names_free(builder.members);
	set_inherited_aside(retention);
	SORT_BY(retention->named_roots, struct named_root, retained.bytes);
	SORT_BY(retention->sites, struct retention_site, amount.bytes);
	for (unsigned i = 0; i < retention->sites->len; i++)
		SORT_BY(((struct retention_site *)retention->sites->pdata[i])->paths, struct retention_path,
			estimate.bytes);
	return retention;
}

void retention_free(struct retention *retention)
{
	g_ptr_array_unref(retention->named_roots);
	g_ptr_array_unref(retention->sites);
	g_ptr_array_unref(retention->mappings);
	g_ptr_array_unref(retention->steps);
	g_ptr_array_unref(retention->idle_roots);
	g_free(retention);
}

const struct definition *retention_definition(const struct retention *retention, const struct named_root *named_root)
{
	return named_root->variable && !named_root->root->module->system
		       ? variables_find(retention->variables, named_root->root->module, named_root->root->address)
		       : NULL;
}
