/* Finds a module's file, checks that it is the build that ran, and opens it with its debug information. */
#pragma once

#include "tool/symbols/symbols.h"

#include <elfutils/libdwfl.h>

struct module_file {
	Dwfl *session;
	Dwfl_Module *handle; /* NULL if no file of that build was found */
	uint64_t bias;       /* libdw's addresses minus those in the file */
	Dwfl_Callbacks callbacks;
	char *search_path;
	struct symbol_table *symbol_table; /* these two are read on first use */
	struct debug_info *debug_info;
};

/* Never fails: without a usable file it adds the reason to `notices`. */
struct module_file *module_file_open(const struct module *module, const char *debug_directories, GPtrArray *notices);
void module_file_close(struct module_file *file);

/* Returns NULL if there is no DWARF. Sets `shift` to DWARF's addresses minus the file's. */
Dwarf *module_file_dwarf(const struct module_file *file, uint64_t *shift);

/* The path of a source file that was compiled in `directory`, which may be NULL. The caller frees it. */
char *module_file_source_path(const char *name, const char *directory);

char *module_file_hexadecimal(const uint8_t *bytes, size_t size);
