/* A file's ELF symbols, indexed: libdw's own lookup reads them all for each address. Addresses are the file's. */
#pragma once

#include "tool/symbols/module_file.h"

struct symbol {
	const char *name;  /* the most public of the names at this address */
	const char *alias; /* the next most public name, or NULL */
};

struct symbol_table *symbol_table_read(const struct module_file *file);
void symbol_table_free(struct symbol_table *table);

/* The symbol that covers an address, or NULL. It never falls back to the nearest symbol. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

/* Where the one function of this name starts; 0 if there is none, or several. */
uint64_t symbol_table_address(struct symbol_table *table, const char *name);
