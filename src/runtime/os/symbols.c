#include "runtime/os/symbols.h"

#include <string.h>

enum { VERSION_HIDDEN = 0x8000 };

struct tables {
	Elf64_Sym *symbols;
	const char *strings;
	const uint32_t *gnu_hash, *hash;
	const Elf64_Half *versions;
	Elf64_Addr older_value; /* if not 0, the search is for a hidden version with this value */
};

static const struct link_map *self, *libc, *libpthread, *last_at_startup;
static bool is_late, libc_has_threads;
void *(*symbols_override)(const Elf64_Sym *symbol);

/* Start-up makes some 200 searches in these. Objects that are there by then are never unloaded. */
static struct {
	const struct link_map *object;
	struct tables tables;
} first_objects[8];

/* The loader relocates these in place, unless the section is read-only, as the vDSO's is. */
void *symbols_dynamic_address(const struct link_map *object, const Elf64_Dyn *entry)
{
	uintptr_t value = entry->d_un.d_ptr;

	return (void *)(value < object->l_addr ? value + object->l_addr : value);
}

static struct tables read_tables(const struct link_map *object)
{
	struct tables tables = { 0 };

	for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		void *address = symbols_dynamic_address(object, entry);

		if (entry->d_tag == DT_SYMTAB)
			tables.symbols = address;
		else if (entry->d_tag == DT_STRTAB)
			tables.strings = address;
		else if (entry->d_tag == DT_GNU_HASH)
			tables.gnu_hash = address;
		else if (entry->d_tag == DT_HASH)
			tables.hash = address;
		else if (entry->d_tag == DT_VERSYM)
			tables.versions = address;
	}
	return tables;
}

static struct tables tables_of(const struct link_map *object)
{
	for (size_t i = 0; i < COUNT_OF(first_objects); i++)
		if (first_objects[i].object == object)
			return first_objects[i].tables;
	return read_tables(object);
}

static bool defines(const struct tables *tables, uint32_t index, const char *name)
{
	const Elf64_Sym *symbol = &tables->symbols[index];
	bool is_hidden = tables->versions && tables->versions[index] & VERSION_HIDDEN;

	return symbol->st_shndx != SHN_UNDEF &&
	       (tables->older_value ? is_hidden && symbol->st_value == tables->older_value : !is_hidden) &&
	       strcmp(tables->strings + symbol->st_name, name) == 0;
}

static uint32_t search_gnu_hash(const struct tables *tables, const char *name)
{
	uint32_t bucket_count = tables->gnu_hash[0], first = tables->gnu_hash[1], hash = 5381;
	const uint32_t *buckets = tables->gnu_hash + 4 + 2 * (size_t)tables->gnu_hash[2],
		       *chain = buckets + bucket_count;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (unsigned char)*letter;
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		if ((chain[index - first] ^ hash) <= 1 && defines(tables, index, name))
			return index;
		if (chain[index - first] & 1)
			break;
	}
	return 0;
}

static uint32_t search_hash(const struct tables *tables, const char *name)
{
	uint32_t bucket_count = tables->hash[0], hash = 0;
	const uint32_t *buckets = tables->hash + 2, *chain = buckets + bucket_count;

	for (const char *letter = name; *letter; letter++) {
		hash = (hash << 4) + (unsigned char)*letter;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;

	while (index && !defines(tables, index, name))
		index = chain[index];
	return index;
}

static Elf64_Sym *search_tables(struct tables tables, const char *name)
{
	if (!tables.symbols || !tables.strings || (!tables.gnu_hash && !tables.hash))
		return NULL;
	uint32_t index = tables.gnu_hash ? search_gnu_hash(&tables, name) : search_hash(&tables, name);

	return index ? &tables.symbols[index] : NULL;
}

Elf64_Sym *symbols_entry(const struct link_map *object, const char *name)
{
	struct tables tables = tables_of(object);
	Elf64_Sym *symbol = search_tables(tables, name);

	/* It has fork and others only in a hidden version, and programs bind to those before libc's. */
	tables.versions = NULL;
	return symbol || object != libpthread ? symbol : search_tables(tables, name);
}

Elf64_Sym *symbols_older_version(const struct link_map *object, const char *name, Elf64_Addr value)
{
	struct tables tables = tables_of(object);

	tables.older_value = value;
	return search_tables(tables, name);
}

struct definition symbols_in(const struct link_map *object, const char *name)
{
	const Elf64_Sym *symbol = object ? symbols_entry(object, name) : NULL;

	if (!symbol)
		return (struct definition){ 0 };
	void *address = (void *)(object->l_addr + symbol->st_value);

	if (unlikely(symbols_override) && symbols_override(symbol))
		address = symbols_override(symbol);
	else if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		address = ((void *(*)(uint64_t))address)(0);
	return (struct definition){ address, symbol->st_size, object };
}

static struct definition search(const struct link_map *object, const struct link_map *last, const char *name)
{
	for (; object; object = object == last ? NULL : object->l_next) {
		struct definition found = symbols_in(object, name);

		if (found.address)
			return found;
	}
	return (struct definition){ 0 };
}

bool symbols_note_libpthread(void)
{
	if (libpthread || libc_has_threads)
		return false;
	for (const struct link_map *object = _r_debug.r_map; object && !libpthread; object = object->l_next)
		libpthread = symbols_entry(object, "__pthread_get_minstack") ? object : NULL;
	return libpthread;
}

static void find_threads(void)
{
	libc_has_threads = symbols_in(libc, "__pthread_get_minstack").address;
	symbols_note_libpthread();
}

void symbols_start(void)
{
	size_t count = 0;

	if (self)
		return;
	for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
		if (object->l_ld == _DYNAMIC)
			self = object;
		last_at_startup = object;
		if (count < COUNT_OF(first_objects)) {
			first_objects[count].tables = read_tables(object);
			first_objects[count++].object = object;
		}
	}
	libc = symbols_first("gnu_get_libc_version").object;
	find_threads();
}

void symbols_start_late(void)
{
	is_late = true;
	for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
		if (object->l_ld == _DYNAMIC)
			self = object;
		if (!libc && symbols_entry(object, "gnu_get_libc_version"))
			libc = object;
		if (object == libc || object->l_addr == _r_debug.r_ldbase)
			last_at_startup = object;
	}
	find_threads();
}

const struct link_map *symbols_self(void)
{
	return self;
}

const struct link_map *symbols_libc(void)
{
	return libc;
}

bool symbols_libc_has_threads(void)
{
	return libc_has_threads;
}

const struct link_map *symbols_libpthread(void)
{
	return libpthread;
}

bool symbols_is_libc(const struct link_map *object)
{
	return object && (object == libc || object == libpthread);
}

struct definition symbols_in_libc(const char *name)
{
	struct definition found = symbols_in(libc, name);

	return found.address ? found : symbols_in(libpthread, name);
}

struct definition symbols_first(const char *name)
{
	return search(_r_debug.r_map, last_at_startup, name);
}

const struct link_map *symbols_preempting_object(const char *name)
{
	for (const struct link_map *object = _r_debug.r_map; object && object != self; object = object->l_next) {
		struct tables tables = tables_of(object);

		tables.versions = NULL;
		if (search_tables(tables, name))
			return object;
	}
	return NULL;
}

struct definition symbols_after(const struct link_map *object, const char *name)
{
	if (is_late && object == self)
		return symbols_first(name);
	return search(object == last_at_startup ? NULL : object->l_next, last_at_startup, name);
}

struct definition symbols_next(const char *name)
{
	struct definition found = symbols_after(self, name);

	/* If the runtime was loaded after libc, a caller can still reach a wrapper by dlsym. */
	return found.address ? found : symbols_in_libc(name);
}

struct locked_search {
	const struct link_map *after;
	const char *name;
	struct definition found;
};

static int search_under_lock(struct dl_phdr_info *unused, size_t size, void *data)
{
	struct locked_search *wanted = data;

	(void)unused, (void)size;
	wanted->found = search(wanted->after->l_next, NULL, wanted->name);
	return 1;
}

struct definition symbols_after_loaded(const struct link_map *object, const char *name)
{
	struct locked_search wanted = { object, name };

	dl_iterate_phdr(search_under_lock, &wanted);
	return wanted.found;
}

static const Elf64_Dyn *dynamic_entry(const struct link_map *object, Elf64_Sxword tag)
{
	for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry;
	return NULL;
}

void symbols_each_reference(const struct link_map *object,
			    void (*visit)(const struct link_map *object, const char *name, uintptr_t slot, void *data),
			    void *data)
{
	static const Elf64_Sxword tags[][2] = { { DT_RELA, DT_RELASZ }, { DT_JMPREL, DT_PLTRELSZ } };
	struct tables tables = tables_of(object);

	for (size_t i = 0; i < COUNT_OF(tags) && tables.symbols && tables.strings; i++) {
		const Elf64_Dyn *start = dynamic_entry(object, tags[i][0]), *size = dynamic_entry(object, tags[i][1]);
		const Elf64_Rela *table = start && size ? symbols_dynamic_address(object, start) : NULL;

		/* Those that name no symbol come first, and can be a hundred times as many. */
		const Elf64_Dyn *relative = tags[i][0] == DT_RELA ? dynamic_entry(object, DT_RELACOUNT) : NULL;

		for (size_t at = relative ? relative->d_un.d_val : 0; table && at < size->d_un.d_val / sizeof *table;
		     at++)
			if (ELF64_R_SYM(table[at].r_info))
				visit(object, tables.strings + tables.symbols[ELF64_R_SYM(table[at].r_info)].st_name,
				      object->l_addr + table[at].r_offset, data);
	}
}

/* Clears `*wanted` if it is this name. */
static void compare_import(const struct link_map *object, const char *name, uintptr_t slot, void *wanted)
{
	const char **sought = wanted;

	(void)object, (void)slot;
	if (*sought && **sought == *name && strcmp(*sought, name) == 0)
		*sought = NULL;
}

bool symbols_imports(const struct link_map *object, const char *name)
{
	symbols_each_reference(object, compare_import, (void *)&name);
	return !name;
}

/* An executable that names _r_debug has a stale copy of it; DT_DEBUG always leads to the loader's own. */
const struct r_debug *symbols_loader_state(void)
{
	const Elf64_Dyn *entry = dynamic_entry(_r_debug.r_map, DT_DEBUG);

	return entry && entry->d_un.d_ptr ? (const void *)entry->d_un.d_ptr : &_r_debug;
}

void *symbols_cached_next(void *_Atomic *cache, const char *name)
{
	void *address = LOAD_RELAXED(cache);

	if (!address) {
		symbols_start();
		address = symbols_next(name).address;
		STORE_RELAXED(cache, address);
	}
	return address;
}
