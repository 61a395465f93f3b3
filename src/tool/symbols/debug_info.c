#include "tool/symbols/debug_info.h"

#include "tool/symbols/names.h"
#include "tool/symbols/ranges.h"

#include <dwarf.h>

/* Bounds recursion on damaged files. */
enum { NESTING_LIMIT = 512 };

/* A unit, a function or an inlined call. */
struct scope {
	Dwarf_Die die;
	Dwarf_Die lines; /* a unit's holder of the line table: with split DWARF, the skeleton */
	GArray *inner;   /* ranges of the scopes directly inside; made on first use */
	struct calls *calls;
};

struct debug_info {
	struct symbols *symbols;
	uint64_t shift; /* DWARF's addresses minus the file's */
	GArray *units;
	GPtrArray *scopes;
	GHashTable *unit_of_die;   /* these three are keyed by a DIE's `addr` */
	GHashTable *qualification; /* "outer::Class::", for C++ functions that have no mangled name */
	GHashTable *descriptions;  /* struct frame */
};

#define FOR_EACH_CHILD(child, parent) \
	for (int missing = dwarf_child(parent, &(child)); !missing; missing = dwarf_siblingof(&(child), &(child)))

static void free_scope(void *data)
{
	struct scope *scope = data;

	g_clear_pointer(&scope->inner, g_array_unref);
	if (scope->calls) {
		g_hash_table_unref(scope->calls->by_return_address);
		g_ptr_array_unref(scope->calls->tail_calls);
		g_free(scope->calls);
	}
	g_free(scope);
}

static struct scope *new_scope(struct debug_info *info, const Dwarf_Die *die)
{
	struct scope *scope = g_new0(struct scope, 1);

	scope->die = scope->lines = *die;
	g_ptr_array_add(info->scopes, scope);
	return scope;
}

/* Files `die` under each of its address ranges, as `scope` or as a new one. */
static void add_ranges(struct debug_info *info, GArray *ranges, Dwarf_Die *die, struct scope *scope)
{
	Dwarf_Addr base = 0, start = 0, end = 0;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		/* Linkers move the code that they dropped to address 0 or 1. */
		if (start <= 1)
			continue;
		scope = scope ? scope : new_scope(info, die);
		ranges_add(ranges, start - info->shift, end - info->shift, scope);
	}
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr(die, name, &attribute), target) != NULL;
}

static enum language language_of(Dwarf_Die *unit)
{
	switch (dwarf_srclang(unit)) {
	case DW_LANG_C:
	case DW_LANG_C89:
	case DW_LANG_C99:
	case DW_LANG_C11:
		return LANGUAGE_C;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
		return LANGUAGE_CPP;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	default:
		return LANGUAGE_UNKNOWN;
	}
}

static const char *enclosing_name(Dwarf_Die *die, int tag)
{
	const char *name = dwarf_diename(die);

	if (name)
		return name;
	return tag == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
}

/* Finds a unit's functions, which may lie within namespaces, classes and other functions. */
static void index_functions(struct debug_info *info, GArray *ranges, Dwarf_Die *parent, GString *prefix, int depth)
{
	Dwarf_Die die;

	FOR_EACH_CHILD(die, parent)
	{
		int tag = dwarf_tag(&die);
		bool named = tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
			     tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_module;
		size_t length = prefix->len;

		if (tag == DW_TAG_subprogram && length && !dwarf_hasattr(&die, DW_AT_linkage_name))
			g_hash_table_insert(info->qualification, die.addr,
					    (char *)symbols_intern(info->symbols, prefix->str));
		if (tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		if (tag == DW_TAG_subprogram)
			add_ranges(info, ranges, &die, NULL);
		if ((!named && tag != DW_TAG_lexical_block) || depth == NESTING_LIMIT || dwarf_haschildren(&die) <= 0)
			continue;
		if (named) {
			g_string_append(prefix, enclosing_name(&die, tag));
			g_string_append(prefix, "::");
		}
		index_functions(info, ranges, &die, prefix, depth + 1);
		g_string_truncate(prefix, length);
	}
}

static void index_inlined_calls(struct debug_info *info, GArray *ranges, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	FOR_EACH_CHILD(die, parent)
	{
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine)
			add_ranges(info, ranges, &die, NULL);
		else if (tag != DW_TAG_subprogram && tag != DW_TAG_structure_type && depth < NESTING_LIMIT)
			index_inlined_calls(info, ranges, &die, depth + 1);
	}
}

static const GArray *inner_scopes(struct debug_info *info, struct scope *scope)
{
	if (scope->inner)
		return scope->inner;
	int tag = dwarf_tag(&scope->die);
	g_autoptr(GString) prefix = g_string_new(NULL);

	scope->inner = ranges_new();
	if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
		index_inlined_calls(info, scope->inner, &scope->die, 0);
	else
		index_functions(info, scope->inner, &scope->die, prefix, 0);
	ranges_sort(scope->inner);
	return scope->inner;
}

/* The entry that declares a function: instances and definitions refer to it, maybe from another unit. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	for (int hops = 0; hops < 8; hops++)
		if (!follow(&die, DW_AT_abstract_origin, &die) && !follow(&die, DW_AT_specification, &die))
			break;
	return die;
}

static char *qualified_name(struct debug_info *info, Dwarf_Die *declaration, Dwarf_Die *unit_die, const char *name)
{
	struct scope *unit = g_hash_table_lookup(info->unit_of_die, unit_die->addr);

	if (unit)
		inner_scopes(info, unit);
	const char *prefix = g_hash_table_lookup(info->qualification, declaration->addr);

	return g_strconcat(prefix ? prefix : "", name, NULL);
}

static const struct frame *describe(struct debug_info *info, Dwarf_Die *die)
{
	Dwarf_Die origin = *die, unit;

	if (dwarf_tag(die) == DW_TAG_inlined_subroutine)
		follow(die, DW_AT_abstract_origin, &origin);
	struct frame *frame = g_hash_table_lookup(info->descriptions, origin.addr);

	if (frame)
		return frame;
	frame = g_new0(struct frame, 1);
	g_hash_table_insert(info->descriptions, origin.addr, frame);

	Dwarf_Die declaration = declaration_of(origin);
	const char *name = string_of(&origin, DW_AT_name), *linkage = string_of(&origin, DW_AT_linkage_name);

	linkage = linkage ? linkage : string_of(&origin, DW_AT_MIPS_linkage_name);
	if (dwarf_diecu(&declaration, &unit, NULL, NULL))
		frame->language = language_of(&unit);
	if (linkage && (names_is_mangled(linkage) || !name)) {
		names_describe(info->symbols, linkage, frame);
		frame->alias = symbols_intern(info->symbols, name);
	} else if (name) {
		g_autofree char *whole = frame->language == LANGUAGE_CPP
						 ? qualified_name(info, &declaration, &unit, name)
						 : g_strdup(name);

		names_describe(info->symbols, whole, frame);
		frame->alias = symbols_intern(info->symbols, linkage ? linkage : name);
	}
	return frame;
}

static const char *source_path(struct debug_info *info, struct scope *unit, const char *file)
{
	const char *directory = string_of(&unit->lines, DW_AT_comp_dir);
	g_autofree char *path = file ? module_file_source_path(file, directory) : NULL;

	return symbols_intern(info->symbols, path);
}

static void place_at_call(struct debug_info *info, struct scope *unit, Dwarf_Die *call, struct frame *frame)
{
	Dwarf_Files *files = NULL;

	if (dwarf_getsrcfiles(&unit->lines, &files, NULL) == 0 && dwarf_hasattr(call, DW_AT_call_file))
		frame->file =
			source_path(info, unit, dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL));
	frame->line = frame->file ? (unsigned)number_of(call, DW_AT_call_line) : 0;
}

static void place_at_address(struct debug_info *info, struct scope *unit, uint64_t address, struct frame *frame)
{
	Dwarf_Line *line = dwarf_getsrc_die(&unit->lines, address + info->shift);
	int number = 0;

	if (line && dwarf_lineno(line, &number) == 0) {
		frame->file = source_path(info, unit, dwarf_linesrc(line, NULL, NULL));
		frame->line = frame->file ? (unsigned)number : 0;
	}
}

void debug_info_frames(struct debug_info *info, uint64_t address, GArray *frames)
{
	struct scope *unit = ranges_find(info->units, address);

	if (!unit)
		return;
	struct scope *scope = ranges_find(inner_scopes(info, unit), address);
	struct frame frame = scope ? *describe(info, &scope->die) : (struct frame){ 0 };
	unsigned first = frames->len;

	while (scope && (scope = ranges_find(inner_scopes(info, scope), address))) {
		place_at_call(info, unit, &scope->die, &frame);
		g_array_insert_val(frames, first, frame);
		frame = *describe(info, &scope->die);
		frame.inlined = true;
	}
	place_at_address(info, unit, address, &frame);
	g_array_insert_val(frames, first, frame);
}

GArray *debug_info_functions(struct debug_info *info, uint64_t *address)
{
	GArray *functions = g_array_new(false, false, sizeof(Dwarf_Die));

	for (struct scope *scope = ranges_find(info->units, *address);
	     scope && (scope = ranges_find(inner_scopes(info, scope), *address));)
		g_array_prepend_val(functions, scope->die);
	*address += info->shift;
	return functions;
}

static uint64_t address_of(const struct debug_info *info, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr address = 0;

	return dwarf_formaddr(dwarf_attr(die, name, &attribute), &address) == 0 && address ? address - info->shift : 0;
}

static uint64_t first_address(const struct debug_info *info, Dwarf_Die *function)
{
	Dwarf_Addr base = 0, start = 0, end = 0;

	return dwarf_ranges(function, 0, &base, &start, &end) > 0 && start > 1 ? start - info->shift : 0;
}

/* DWARF 5 names the attributes of a call site one way, and GNU's extension of DWARF 4 another. */
static void add_call(struct debug_info *info, struct calls *calls, Dwarf_Die *site)
{
	struct call *call = g_new0(struct call, 1);
	uint64_t after = address_of(info, site, DW_AT_call_return_pc);
	Dwarf_Die callee;

	after = after ? after : address_of(info, site, DW_AT_low_pc);
	call->address = after ? after - 1 : address_of(info, site, DW_AT_call_pc);
	if (follow(site, DW_AT_call_origin, &callee) || follow(site, DW_AT_abstract_origin, &callee)) {
		call->callee = describe(info, &callee);
		call->callee_address = first_address(info, &callee);
	}
	if (dwarf_hasattr(site, DW_AT_call_tail_call) || dwarf_hasattr(site, DW_AT_GNU_tail_call))
		g_ptr_array_add(calls->tail_calls, call);
	else
		g_hash_table_insert(calls->by_return_address, GSIZE_TO_POINTER(after), call);
}

static void index_calls(struct debug_info *info, struct calls *calls, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	FOR_EACH_CHILD(die, parent)
	{
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			add_call(info, calls, &die);
		else if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) && depth < NESTING_LIMIT)
			index_calls(info, calls, &die, depth + 1);
	}
}

const struct calls *debug_info_calls(struct debug_info *info, uint64_t address)
{
	struct scope *unit = ranges_find(info->units, address);
	struct scope *function = unit ? ranges_find(inner_scopes(info, unit), address) : NULL;

	if (function && !function->calls) {
		function->calls = g_new(struct calls, 1);
		function->calls->by_return_address = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		function->calls->tail_calls = g_ptr_array_new_with_free_func(g_free);
		index_calls(info, function->calls, &function->die, 0);
	}
	return function ? function->calls : NULL;
}

struct debug_info *debug_info_read(struct symbols *symbols, const struct module_file *file)
{
	struct debug_info *info = g_new(struct debug_info, 1);
	uint64_t shift = 0;
	Dwarf *dwarf = module_file_dwarf(file, &shift);
	Dwarf_Die die, split;
	uint8_t type = 0;

	*info = (struct debug_info){ .symbols = symbols,
				     .shift = shift,
				     .units = ranges_new(),
				     .scopes = g_ptr_array_new_with_free_func(free_scope),
				     .unit_of_die = g_hash_table_new(NULL, NULL),
				     .qualification = g_hash_table_new(NULL, NULL),
				     .descriptions = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	for (Dwarf_CU *unit = NULL; dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0;) {
		if (type != DW_UT_compile && type != DW_UT_partial && type != DW_UT_skeleton)
			continue;
		struct scope *scope = new_scope(info, &die);

		if (type == DW_UT_skeleton && split.addr)
			scope->die = split;
		g_hash_table_insert(info->unit_of_die, scope->die.addr, scope);
		add_ranges(info, info->units, &die, scope);
	}
	ranges_sort(info->units);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	g_array_unref(info->units);
	g_ptr_array_unref(info->scopes);
	g_hash_table_unref(info->unit_of_die);
	g_hash_table_unref(info->qualification);
	g_hash_table_unref(info->descriptions);
	g_free(info);
}
