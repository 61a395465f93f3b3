#include "tool/model/retention.h"

#include "tool/base/table.h"

struct builder {
	const struct model *model;
	struct retention *retention;
	GHashTable *keepers, *sources, *holds;
	GHashTable *shares;     /* struct share, by stack */
	GHashTable *by_holding; /* what each holding became */
};

/* What one stack adds to its source. */
struct share {
	struct source *source;
	uint64_t bytes;
};

static struct keeper *keeper_of(struct builder *builder, const struct root *root)
{
	bool is_global = root && root->kind == ROOT_GLOBAL && root->module;
	const char *variable =
		is_global ? symbols_variable(builder->model->symbols, root->module, root->address) : NULL;
	struct key key = variable ? KEY(root->module, variable) : KEY(root);
	struct keeper *keeper = table_find(builder->keepers, key);

	if (!keeper) {
		keeper = table_put(builder->keepers, key, g_new(struct keeper, 1));
		*keeper = (struct keeper){ root, variable };
		g_ptr_array_add(builder->retention->keepers, keeper);
	}
	return keeper;
}

static struct source *source_of(struct builder *builder, const struct stack *stack)
{
	const struct frame *maker = stack_telling_frame(stack);
	struct key key =
		maker ? KEY(maker->module, maker->function, maker->file, maker->line ? maker->line : maker->offset)
		      : KEY(NULL);
	struct source *source = table_find(builder->sources, key);

	if (!source) {
		source = table_put(builder->sources, key, g_new(struct source, 1));
		*source = (struct source){ maker, stack, .holds = g_ptr_array_new_with_free_func(g_free) };
		g_ptr_array_add(builder->retention->sources, source);
	}
	return source;
}

static struct source *count_at_source(struct builder *builder, const struct holding *holding)
{
	const struct stack *stack = contexts_stack(builder->model->contexts, holding->context);
	struct share *share = table_find(builder->shares, KEY(stack));

	if (!share) {
		share = table_put(builder->shares, KEY(stack), g_new(struct share, 1));
		*share = (struct share){ source_of(builder, stack) };
		share->source->stack_count++;
	}
	const struct share *leader = table_find(builder->shares, KEY(share->source->stack));

	share->bytes += holding->estimate.bytes;
	if (share->bytes > leader->bytes)
		share->source->stack = stack;
	amount_add(&share->source->amount, holding->estimate);
	return share->source;
}

/* A source that recurs on a path, as the nodes of a list do, is one step of it. */
static struct hold *hold_of(struct builder *builder, const struct keeper *keeper, const struct hold *parent,
			    struct source *source)
{
	for (const struct hold *above = parent; above; above = above->parent)
		if (above->source == source)
			return (struct hold *)above;
	struct hold *hold = table_find(builder->holds, KEY(keeper, parent, source));

	if (!hold) {
		hold = table_put(builder->holds, KEY(keeper, parent, source), g_new(struct hold, 1));
		*hold = (struct hold){ keeper, parent, source };
		g_ptr_array_add(source->holds, hold);
	}
	return hold;
}

static void add_holding(struct builder *builder, const struct holding *holding)
{
	const struct hold *parent = g_hash_table_lookup(builder->by_holding, holding->parent);
	struct keeper *keeper = parent ? (struct keeper *)parent->keeper : keeper_of(builder, holding->root);
	struct hold *hold = hold_of(builder, keeper, parent, count_at_source(builder, holding));

	amount_add(&hold->amount, holding->amount);
	amount_add(&hold->estimate, holding->estimate);
	if (holding->kind == LEAK_POSSIBLE)
		amount_add(&hold->interior, holding->estimate);
	amount_add(&keeper->retained, holding->estimate);
	amount_add(&builder->retention->total, holding->estimate);
	g_hash_table_insert(builder->by_holding, (void *)holding, hold);
}

static int by_bytes_at(const void *first, const void *second, void *offset)
{
	return table_descending(G_STRUCT_MEMBER(uint64_t, *(void *const *)first, GPOINTER_TO_SIZE(offset)),
				G_STRUCT_MEMBER(uint64_t, *(void *const *)second, GPOINTER_TO_SIZE(offset)));
}

#define SORT_BY(array, type, field) \
	g_ptr_array_sort_with_data(array, by_bytes_at, GSIZE_TO_POINTER(offsetof(type, field)))

static void free_source(void *source)
{
	g_ptr_array_unref(((struct source *)source)->holds);
	g_free(source);
}

struct retention *retention_new(const struct model *model)
{
	g_autoptr(GHashTable) keepers = table_new(NULL);
	g_autoptr(GHashTable) sources = table_new(NULL);
	g_autoptr(GHashTable) holds = table_new(NULL);
	g_autoptr(GHashTable) shares = table_new(g_free);
	g_autoptr(GHashTable) by_holding = g_hash_table_new(NULL, NULL);
	struct retention *retention = g_new(struct retention, 1);
	struct builder builder = { model, retention, keepers, sources, holds, shares, by_holding };

	*retention = (struct retention){ .keepers = g_ptr_array_new_with_free_func(g_free),
					 .sources = g_ptr_array_new_with_free_func(free_source),
					 .variables = variables_new(model->symbols) };
	for (unsigned i = 0; i < model->profile->holdings->len; i++) {
		const struct holding *holding = model->profile->holdings->pdata[i];

		if (holding->kind == LEAK_REACHABLE || holding->kind == LEAK_POSSIBLE)
			add_holding(&builder, holding);
	}
	SORT_BY(retention->keepers, struct keeper, retained.bytes);
	SORT_BY(retention->sources, struct source, amount.bytes);
	for (unsigned i = 0; i < retention->sources->len; i++)
		SORT_BY(((struct source *)retention->sources->pdata[i])->holds, struct hold, estimate.bytes);
	return retention;
}

void retention_free(struct retention *retention)
{
	g_ptr_array_unref(retention->keepers);
	g_ptr_array_unref(retention->sources);
	variables_free(retention->variables);
	g_free(retention);
}

const struct definition *retention_definition(const struct retention *retention, const struct keeper *keeper)
{
	return keeper->variable && !keeper->root->module->system
		       ? variables_find(retention->variables, keeper->root->module, keeper->root->address)
		       : NULL;
}
