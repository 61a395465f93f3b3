#include "tool/symbols/symbol_table.h"

#include "tool/base/table.h"
#include "tool/symbols/ranges.h"

#include <string.h>

struct entry {
	struct symbol symbol;
	uint64_t start, size;
	bool local, is_function;
};

struct symbol_table {
	GArray *entries;
	GArray *ranges;
	GHashTable *functions; /* name to entry, or to NULL if it is ambiguous; made on first use */
};

/* Lower is better: strdup before __strdup before __GI___strdup, and a current version before an old one. */
static size_t name_rank(const struct entry *entry)
{
	const char *name = entry->symbol.name, *version = strchr(name, '@');
	bool obsolete = version && version[1] != '@';

	return (size_t)entry->local << 24 | (size_t)obsolete << 20 | MIN(strspn(name, "_"), 15) << 16 |
	       MIN(strcspn(name, "@"), 0xffff);
}

static int by_start_and_name_rank(const void *first, const void *second)
{
	const struct entry *left = first, *right = second;

	if (left->start != right->start)
		return -table_descending(left->start, right->start);
	return -table_descending(name_rank(left), name_rank(right));
}

static void read_entries(const struct module_file *file, GArray *entries)
{
	int count = dwfl_module_getsymtab(file->handle);

	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address = 0;
		GElf_Word section = SHN_UNDEF;
		const char *name = dwfl_module_getsym_info(file->handle, i, &symbol, &address, &section, NULL, NULL);

		if (!name || !*name || !symbol.st_size || section == SHN_UNDEF ||
		    GELF_ST_TYPE(symbol.st_info) == STT_TLS)
			continue;
		struct entry entry = { .symbol.name = name,
				       .start = address - file->bias,
				       .size = symbol.st_size,
				       .local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
				       .is_function = GELF_ST_TYPE(symbol.st_info) == STT_FUNC };

		g_array_append_val(entries, entry);
	}
}

struct symbol_table *symbol_table_read(const struct module_file *file)
{
	struct symbol_table *table = g_new0(struct symbol_table, 1);
	struct entry *best = NULL;

	table->entries = g_array_new(false, false, sizeof(struct entry));
	table->ranges = ranges_new();
	if (file->handle)
		read_entries(file, table->entries);
	g_array_sort(table->entries, by_start_and_name_rank);
	for (unsigned i = 0; i < table->entries->len; i++) {
		struct entry *entry = &g_array_index(table->entries, struct entry, i);

		if (!best || best->start != entry->start) {
			best = entry;
			ranges_add(table->ranges, entry->start, entry->start + entry->size, &entry->symbol);
		} else if (!best->symbol.alias) {
			best->symbol.alias = entry->symbol.name;
		}
	}
	ranges_sort(table->ranges);
	return table;
}

void symbol_table_free(struct symbol_table *table)
{
	g_array_unref(table->entries);
	g_array_unref(table->ranges);
	g_clear_pointer(&table->functions, g_hash_table_unref);
	g_free(table);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	return ranges_find(table->ranges, address);
}

uint64_t symbol_table_address(struct symbol_table *table, const char *name)
{
	if (!table->functions) {
		table->functions = g_hash_table_new(g_str_hash, g_str_equal);
		for (unsigned i = 0; i < table->entries->len; i++) {
			struct entry *entry = &g_array_index(table->entries, struct entry, i);
			bool repeated = g_hash_table_contains(table->functions, entry->symbol.name);

			if (entry->is_function)
				g_hash_table_insert(table->functions, (char *)entry->symbol.name,
						    repeated ? NULL : entry);
		}
	}
	const struct entry *entry = g_hash_table_lookup(table->functions, name);

	return entry ? entry->start : 0;
}
