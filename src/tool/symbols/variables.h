/* Where global and static variables are defined, from the debug information. A module is indexed on first use. */
#pragma once

#include "tool/symbols/symbols.h"

#include <elfutils/libdw.h>

struct definition {
	const char *file;
	unsigned line;
	const char *name; /* may be NULL */
	uint64_t address;
	Dwarf_Die entry;
};

struct variables *variables_new(struct symbols *symbols);
void variables_free(struct variables *variables);

/* The definition of the variable that covers an address in the module's file, or NULL. */
const struct definition *variables_find(struct variables *variables, const struct module *module, uint64_t address);
