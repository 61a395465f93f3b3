#include "tool/model/member_names.h"

#include "tool/symbols/types.h"
#include "tool/symbols/variables.h"

struct member_names {
	const struct model *model;
	GHashTable *by_node; /* struct pointer, for the nodes whose blocks have a known type */
	GRegex *index;
};

struct pointer {
	const char *expression;
	Dwarf_Die target; /* the type that it points to */
};

struct member_names *member_names_new(const struct model *model)
{
	struct member_names names = { model, g_hash_table_new_full(NULL, NULL, NULL, g_free),
				      g_regex_new("\\[[0-9]+\\]", 0, 0, NULL) };

	return g_memdup2(&names, sizeof names);
}

void member_names_free(struct member_names *names)
{
	g_hash_table_unref(names->by_node);
	g_regex_unref(names->index);
	g_free(names);
}

static bool name_in_global(struct member_names *names, const struct root *root, GString *expression, Dwarf_Die *pointer)
{
	bool is_own = root && root->kind == ROOT_GLOBAL && root->module && !root->module->system;
	const struct definition *definition =
		is_own ? variables_find(names->model->variables, root->module, root->address) : NULL;

	if (!definition || !definition->name)
		return false;
	Dwarf_Die entry = definition->entry, type;

	g_string_append(expression, definition->name);
	return types_of(&entry, &type) &&
	       types_find_pointer(&type, root->address - definition->address, expression, pointer);
}

/* A block may be one object, with a flexible member at its end, or an array of them. */
static bool name_in_block(const struct pointer *holder, uint64_t offset, GString *expression, Dwarf_Die *pointer)
{
	Dwarf_Die type = holder->target;
	uint64_t size = types_size(&type);
	g_autoptr(GString) path = g_string_new(NULL);

	g_string_append(expression, holder->expression);
	if (types_is_structure(&type) && types_find_pointer(&type, offset, path, pointer)) {
		g_string_append_printf(expression, "%s%s", *path->str == '.' ? "->" : "",
				       path->str + (*path->str == '.'));
		return true;
	}
	g_string_append(expression, "[]");
	return size && types_find_pointer(&type, offset % size, expression, pointer);
}

/* A node stands for many blocks, so its expression has no indices. */
const char *member_names_add(struct member_names *names, const struct retention_node *node)
{
	const struct pointer *holder = node->parent ? g_hash_table_lookup(names->by_node, node->parent) : NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	Dwarf_Die type;

	if (node->variable)
		return node->variable;
	if (node->parent ? !holder || !(node->pointer.flags & POINTER_HAS_OFFSET) ||
				   !name_in_block(holder, node->pointer.offset, text, &type)
			 : !name_in_global(names, node->root, text, &type))
		return NULL;
	g_autofree char *valid = g_utf8_make_valid(text->str, -1);
	g_autofree char *general = g_regex_replace_literal(names->index, valid, -1, 0, "[]", 0, NULL);
	struct pointer pointer = { symbols_intern(names->model->symbols, general ? general : valid) };

	if (node->pointer.flags & POINTER_TO_START && types_of(&type, &pointer.target))
		g_hash_table_insert(names->by_node, (void *)node, g_memdup2(&pointer, sizeof pointer));
	return pointer.expression;
}
