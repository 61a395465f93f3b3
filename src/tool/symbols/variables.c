#include "tool/symbols/variables.h"

#include "tool/symbols/internal.h"
#include "tool/symbols/ranges.h"

#include <dwarf.h>

/* Bounds recursion on damaged files. */
enum { NESTING_LIMIT = 64 };

struct variables {
	struct symbols *symbols;
	GHashTable *by_module; /* ranges of struct definition */
	GPtrArray *definitions;
};

struct indexer {
	struct variables *variables;
	GArray *ranges;
	uint64_t shift;        /* DWARF's addresses minus the file's */
	const char *directory; /* in which the present unit was compiled, or NULL */
};

struct variables *variables_new(struct symbols *symbols)
{
	struct variables *variables = g_new(struct variables, 1);

	*variables =
		(struct variables){ symbols, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
				    g_ptr_array_new_with_free_func(g_free) };
	return variables;
}

void variables_free(struct variables *variables)
{
	g_hash_table_unref(variables->by_module);
	g_ptr_array_unref(variables->definitions);
	g_free(variables);
}

/* 0 for a variable on the stack, in registers or in TLS. */
static Dwarf_Addr fixed_address(Dwarf_Die *die)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Op *operations = NULL;
	Dwarf_Addr address = 0;
	size_t count = 0;

	if (dwarf_getlocation(dwarf_attr(die, DW_AT_location, &location), &operations, &count) != 0 || count != 1)
		return 0;
	if (operations->atom == DW_OP_addr)
		return operations->number;
	if ((operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index) &&
	    dwarf_getlocation_attr(&location, operations, &indexed) == 0)
		dwarf_formaddr(&indexed, &address);
	return address;
}

/* dwarf_decl_file() takes file 0 for none, but in DWARF 5 it is the unit's own. */
static const char *file_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index = 0;
	Dwarf_Files *files = NULL;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

static void add_variable(struct indexer *indexer, Dwarf_Die *die)
{
	Dwarf_Addr address = fixed_address(die);
	const char *file = address ? file_of(die) : NULL;
	Dwarf_Attribute attribute;
	Dwarf_Word size = 0;
	Dwarf_Die type;
	int line = 0;

	if (!file || dwarf_decl_line(die, &line) != 0)
		return;
	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type) ||
	    dwarf_aggregate_size(&type, &size) != 0)
		size = sizeof(void *);
	g_autofree char *path = module_file_source_path(file, indexer->directory);
	struct definition *definition = g_new(struct definition, 1);

	*definition = (struct definition){ symbols_intern(indexer->variables->symbols, path), (unsigned)line,
					   dwarf_diename(die), address - indexer->shift, *die };
	g_ptr_array_add(indexer->variables->definitions, definition);
	ranges_add(indexer->ranges, address - indexer->shift, address - indexer->shift + size, definition);
}

static void add_children(struct indexer *indexer, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	for (int missing = dwarf_child(parent, &die); !missing; missing = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable)
			add_variable(indexer, &die);
		else if (depth < NESTING_LIMIT &&
			 (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block))
			add_children(indexer, &die, depth + 1);
	}
}

static GArray *index_module(struct variables *variables, const struct module *module)
{
	struct indexer indexer = { variables, ranges_new() };
	Dwarf *dwarf = module_file_dwarf(symbols_file_of(variables->symbols, module), &indexer.shift);
	Dwarf_Attribute attribute;
	Dwarf_Die die, split;
	uint8_t type = 0;

	for (Dwarf_CU *unit = NULL; dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0;) {
		indexer.directory = dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &attribute));
		add_children(&indexer, type == DW_UT_skeleton && split.addr ? &split : &die, 0);
	}
	ranges_sort(indexer.ranges);
	return indexer.ranges;
}

const struct definition *variables_find(struct variables *variables, const struct module *module, uint64_t address)
{
	GArray *ranges = g_hash_table_lookup(variables->by_module, module);

	if (!ranges) {
		ranges = index_module(variables, module);
		g_hash_table_insert(variables->by_module, (void *)module, ranges);
	}
	return ranges_find(ranges, address);
}
