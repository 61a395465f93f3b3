/* The variables and results of the functions at an instruction, from the debug information. */
#pragma once

#include "tool/symbols/symbols.h"
#include "tool/symbols/types.h"

enum local_place { LOCAL_NOWHERE, LOCAL_IN_REGISTER, LOCAL_FROM_CFA, LOCAL_FROM_SP, LOCAL_FROM_FP };

struct local_variable {
	const char *name; /* NULL for a function's result */
	unsigned depth;   /* of its function among the frames at that address: 0 is the innermost */
	bool is_parameter;
	Dwarf_Die type;
	enum local_place place;
	int64_t position; /* the register's number, or the offset */
};

/* Those in scope at an address of the module's file, innermost function first. The caller frees the array. */
GArray *locals_at(struct symbols *symbols, const struct module *module, uint64_t address);

/* How many of the two result registers the function at that depth can return a pointer in; -1 if it is not known. */
int locals_result_words(struct symbols *symbols, const struct module *module, uint64_t address, unsigned depth);

/* The DWARF number of the register of a call's first argument. */
unsigned locals_first_argument(struct symbols *symbols, const struct module *module);

/* A bit for each register of the integer arguments in which the function around an address takes a pointer. */
uint32_t locals_pointer_arguments(struct symbols *symbols, const struct module *module, uint64_t address);
