/*
 * A file's DWARF, indexed by address as far as lookups need it. libdw's own searches walk a whole unit for each
 * address, and miss the units of clang, which writes no .debug_aranges. Addresses are the file's.
 */
#pragma once

#include "tool/symbols/module_file.h"

struct call {
	const struct frame *callee; /* just its names; NULL for a call through a pointer */
	uint64_t callee_address;    /* 0 unless the debug information has it */
	uint64_t address;           /* within the instruction */
};

/* The calls that one function makes, those in its inlined parts included. Compilers note them when optimising. */
struct calls {
	GHashTable *by_return_address;
	GPtrArray *tail_calls;
};

struct debug_info *debug_info_read(struct symbols *symbols, const struct module_file *file);
void debug_info_free(struct debug_info *info);

/* Appends a struct frame for each function at an address, innermost first, with its names, file and line. */
void debug_info_frames(struct debug_info *info, uint64_t address, GArray *frames);

/* The Dwarf_Die of each of those functions, in an array that the caller frees. It makes `address` DWARF's. */
GArray *debug_info_functions(struct debug_info *info, uint64_t *address);

/* The calls of the function that covers an address, or NULL. */
const struct calls *debug_info_calls(struct debug_info *info, uint64_t address);
