#include "tool/symbols/types.h"

#include <dwarf.h>
#include <inttypes.h>

/* Bounds recursion on damaged files. */
enum { NESTING_LIMIT = 32, MOST_CHOICES = 4 };

bool types_of(Dwarf_Die *entry, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
	       dwarf_peel_type(type, type) == 0;
}

uint64_t types_size(Dwarf_Die *type)
{
	Dwarf_Word size = 0;

	return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

bool types_is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

bool types_is_structure(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

struct way {
	GString *path;
	Dwarf_Die pointer;
};

static bool append_path(Dwarf_Die *type, uint64_t offset, struct way *way, int depth);

static bool is_reserved(const char *name)
{
	return name[0] == '_' && (name[1] == '_' || (name[1] == 'M' && name[2] == '_'));
}

static bool append_member(Dwarf_Die *member, uint64_t offset, struct way *way, int depth)
{
	int tag = dwarf_tag(member);
	const char *name = tag == DW_TAG_member ? dwarf_diename(member) : NULL;
	Dwarf_Attribute attribute;
	Dwarf_Word start = 0;
	Dwarf_Die type;
	size_t length = way->path->len;

	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(member, DW_AT_declaration) ||
	    dwarf_hasattr(member, DW_AT_bit_size) ||
	    (dwarf_attr(member, DW_AT_data_member_location, &attribute) && dwarf_formudata(&attribute, &start) != 0) ||
	    offset < start || !types_of(member, &type))
		return false;
	if (name)
		g_string_append_printf(way->path, ".%s", name);
	bool found = append_path(&type, offset - start, way, depth + 1);

	if (!found || (name && is_reserved(name)))
		g_string_truncate(way->path, length);
	return found;
}

/* Which member of a union is in use cannot be known, so the path ends with the choices, if they are few. */
static bool append_members(Dwarf_Die *type, uint64_t offset, struct way *way, int depth)
{
	g_autoptr(GString) choices = g_string_new(NULL);
	size_t length = way->path->len;
	unsigned found = 0, named = 0;
	Dwarf_Die member;

	for (int missing = dwarf_child(type, &member); !missing; missing = dwarf_siblingof(&member, &member)) {
		size_t start = way->path->len;

		found += append_member(&member, offset, way, depth);
		if (way->path->len > start)
			g_string_append_printf(choices, "%s%s", named++ ? " or " : "", way->path->str + start + 1);
	}
	if (found > 1) {
		g_string_truncate(way->path, length);
		if (named == found && found <= MOST_CHOICES)
			g_string_append_printf(way->path, ".(%s)", choices->str);
		way->pointer = *type;
	}
	return found;
}

/* An array of several dimensions is shown as one row. One without a size is a flexible member. */
static bool append_element(Dwarf_Die *array, uint64_t offset, struct way *way, int depth)
{
	Dwarf_Die element;
	uint64_t size = types_of(array, &element) ? types_size(&element) : 0, whole = types_size(array);

	if (!size || (whole && offset >= whole))
		return false;
	g_string_append_printf(way->path, "[%" PRIu64 "]", offset / size);
	return append_path(&element, offset % size, way, depth + 1);
}

static bool append_path(Dwarf_Die *type, uint64_t offset, struct way *way, int depth)
{
	if (depth == NESTING_LIMIT)
		return false;
	if (types_is_structure(type))
		return append_members(type, offset, way, depth);
	if (dwarf_tag(type) == DW_TAG_array_type)
		return append_element(type, offset, way, depth);
	if (offset || !types_is_pointer(type))
		return false;
	way->pointer = *type;
	return true;
}

bool types_find_pointer(Dwarf_Die *type, uint64_t offset, GString *path, Dwarf_Die *pointer)
{
	size_t length = path->len;
	struct way way = { path };
	bool found = append_path(type, offset, &way, 0);

	if (found)
		*pointer = way.pointer;
	else
		g_string_truncate(path, length);
	return found;
}

bool types_append_path(Dwarf_Die *type, uint64_t offset, GString *path)
{
	return types_find_pointer(type, offset, path, &(Dwarf_Die){ 0 });
}
