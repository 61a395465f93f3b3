#include "tool/symbols/locals.h"

#include "tool/symbols/internal.h"

#include <dwarf.h>

/* Bounds recursion on damaged files. */
enum { NESTING_LIMIT = 64, WORD = 8 };

struct machine {
	unsigned sp, fp, first_argument;
};

struct collector {
	GArray *variables;
	struct machine machine;
	uint64_t address; /* as DWARF has it */
	unsigned depth;
	struct local_variable base; /* of the frame */
};

static struct machine machine_of(struct symbols *symbols, const struct module *module)
{
	struct module_file *file = symbols_file_of(symbols, module);
	GElf_Ehdr header;

	if (file->handle && gelf_getehdr(dwfl_module_getelf(file->handle, &file->bias), &header) &&
	    header.e_machine == EM_AARCH64)
		return (struct machine){ 31, 29, 0 };
	return (struct machine){ 7, 6, 5 };
}

unsigned locals_first_argument(struct symbols *symbols, const struct module *module)
{
	return machine_of(symbols, module).first_argument;
}

static enum local_place relative_to(const struct collector *collector, uint64_t number)
{
	if (number == collector->machine.sp)
		return LOCAL_FROM_SP;
	return number == collector->machine.fp ? LOCAL_FROM_FP : LOCAL_NOWHERE;
}

/* Only a variable that is whole and in one place gets one. */
static void locate(const struct collector *collector, Dwarf_Die *entry, unsigned name, struct local_variable *variable)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operation = NULL;
	size_t count = 0;

	if (dwarf_getlocation_addr(dwarf_attr(entry, name, &attribute), collector->address, &operation, &count, 1) !=
		    1 ||
	    count != 1)
		return;
	if (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31) {
		variable->place = LOCAL_IN_REGISTER;
		variable->position = operation->atom - DW_OP_reg0;
	} else if (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31) {
		variable->place = relative_to(collector, operation->atom - DW_OP_breg0);
		variable->position = (int64_t)operation->number;
	} else if (operation->atom == DW_OP_fbreg) {
		variable->place = collector->base.place;
		variable->position = collector->base.position + (int64_t)operation->number;
	} else if (operation->atom == DW_OP_call_frame_cfa) {
		variable->place = LOCAL_FROM_CFA;
	}
}

static void collect(struct collector *collector, Dwarf_Die *scope, int nesting)
{
	Dwarf_Attribute attribute;
	Dwarf_Die entry;

	for (int missing = dwarf_child(scope, &entry); !missing; missing = dwarf_siblingof(&entry, &entry)) {
		int tag = dwarf_tag(&entry);
		struct local_variable variable = { .depth = collector->depth,
						   .is_parameter = tag == DW_TAG_formal_parameter };

		if (tag == DW_TAG_lexical_block && nesting < NESTING_LIMIT &&
		    dwarf_haspc(&entry, collector->address) > 0)
			collect(collector, &entry, nesting + 1);
		if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter)
			continue;
		variable.name = dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_name, &attribute));
		locate(collector, &entry, DW_AT_location, &variable);
		if (variable.name && types_of(&entry, &variable.type))
			g_array_append_val(collector->variables, variable);
	}
}

GArray *locals_at(struct symbols *symbols, const struct module *module, uint64_t address)
{
	struct collector collector = { g_array_new(false, false, sizeof(struct local_variable)),
				       machine_of(symbols, module), address };
	g_autoptr(GArray) functions = debug_info_functions(symbols_debug_info_of(symbols, module), &collector.address);

	if (functions->len)
		locate(&collector, &g_array_index(functions, Dwarf_Die, functions->len - 1), DW_AT_frame_base,
		       &collector.base);
	if (collector.base.place == LOCAL_IN_REGISTER)
		collector.base =
			(struct local_variable){ .place = relative_to(&collector, (uint64_t)collector.base.position) };
	for (; collector.depth < functions->len; collector.depth++) {
		Dwarf_Die *function = &g_array_index(functions, Dwarf_Die, collector.depth);
		struct local_variable result = { .depth = collector.depth };

		collect(&collector, function, 0);
		if (types_of(function, &result.type))
			g_array_append_val(collector.variables, result);
	}
	return collector.variables;
}

/* With -g1 no function has a type, or any children. */
static bool has_types(Dwarf_Die *function)
{
	Dwarf_Die unit, entry;

	if (!dwarf_diecu(function, &unit, NULL, NULL))
		return false;
	for (int missing = dwarf_child(&unit, &entry); !missing; missing = dwarf_siblingof(&entry, &entry))
		if (dwarf_tag(&entry) == DW_TAG_base_type || dwarf_tag(&entry) == DW_TAG_pointer_type ||
		    dwarf_tag(&entry) == DW_TAG_imported_unit)
			return true;
	return false;
}

static bool is_floating(Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = 0;

	return dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding) == 0 &&
	       encoding == DW_ATE_float;
}

/* Such a result comes back in the floating-point registers. */
static bool is_all_floating(Dwarf_Die *type, int depth)
{
	Dwarf_Die part, inner;
	bool has_members = false;

	if (dwarf_tag(type) == DW_TAG_array_type)
		return depth < NESTING_LIMIT && types_of(type, &inner) && is_all_floating(&inner, depth + 1);
	if (!types_is_structure(type) || depth == NESTING_LIMIT)
		return is_floating(type);
	for (int missing = dwarf_child(type, &part); !missing; missing = dwarf_siblingof(&part, &part)) {
		if ((dwarf_tag(&part) != DW_TAG_member && dwarf_tag(&part) != DW_TAG_inheritance) ||
		    dwarf_hasattr(&part, DW_AT_declaration))
			continue;
		if (!types_of(&part, &inner) || !is_all_floating(&inner, depth + 1))
			return false;
		has_members = true;
	}
	return has_members;
}

int locals_result_words(struct symbols *symbols, const struct module *module, uint64_t address, unsigned depth)
{
	g_autoptr(GArray) functions = debug_info_functions(symbols_debug_info_of(symbols, module), &address);
	Dwarf_Die *function = depth < functions->len ? &g_array_index(functions, Dwarf_Die, depth) : NULL, type;

	if (!function)
		return -1;
	if (!types_of(function, &type))
		return has_types(function) ? 0 : -1;
	uint64_t size = types_size(&type);

	if (is_all_floating(&type, 0))
		return 0;
	/* A larger structure is returned in memory, whose address comes back. */
	return types_is_pointer(&type) || !size || size > 2UL * WORD ? 1 : (int)(size / WORD);
}

/* It stops at a structure, whose registers take more to tell. */
uint32_t locals_pointer_arguments(struct symbols *symbols, const struct module *module, uint64_t address)
{
	enum { REGISTERS = 8 };
	g_autoptr(GArray) functions = debug_info_functions(symbols_debug_info_of(symbols, module), &address);
	Dwarf_Die *function = functions->len ? &g_array_index(functions, Dwarf_Die, functions->len - 1) : NULL;
	Dwarf_Die entry, type;
	uint32_t found = 0;

	if (!function || (types_of(function, &type) && types_is_structure(&type)))
		return 0;
	for (int missing = dwarf_child(function, &entry), next = 0; !missing && next < REGISTERS;
	     missing = dwarf_siblingof(&entry, &entry)) {
		if (dwarf_tag(&entry) != DW_TAG_formal_parameter)
			continue;
		if (!types_of(&entry, &type) || types_is_structure(&type))
			break;
		found |= (uint32_t)types_is_pointer(&type) << next;
		next += !is_floating(&type);
	}
	return found;
}
