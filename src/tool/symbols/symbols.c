#include "tool/symbols/symbols.h"

#include "tool/base/table.h"
#include "tool/symbols/internal.h"
#include "tool/symbols/names.h"
#include "tool/symbols/python_paths.h"

#include <string.h>

struct symbols {
	const char *debug_directories;
	GStringChunk *strings;
	GPtrArray *modules;
	GHashTable *module_index;
	GPtrArray *notices;
};

const char *const language_names[LANGUAGES] = {
	[LANGUAGE_C] = "c", [LANGUAGE_CPP] = "c++", [LANGUAGE_RUST] = "rust", [LANGUAGE_PYTHON] = "python"
};

static void free_module(void *data)
{
	struct module *module = data;

	if (module->file) {
		g_clear_pointer(&module->file->symbol_table, symbol_table_free);
		g_clear_pointer(&module->file->debug_info, debug_info_free);
		module_file_close(module->file);
	}
	g_free(module);
}

struct symbols *symbols_new(const char *debug_directories)
{
	struct symbols *symbols = g_new(struct symbols, 1);

	*symbols = (struct symbols){ .debug_directories = debug_directories,
				     .strings = g_string_chunk_new(1 << 16),
				     .modules = g_ptr_array_new_with_free_func(free_module),
				     .module_index = table_new(NULL),
				     .notices = g_ptr_array_new_with_free_func(g_free) };
	elf_version(EV_CURRENT);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	g_ptr_array_unref(symbols->modules);
	g_hash_table_unref(symbols->module_index);
	g_string_chunk_free(symbols->strings);
	g_ptr_array_unref(symbols->notices);
	g_free(symbols);
}

const char *symbols_intern(struct symbols *symbols, const char *string)
{
	return string ? g_string_chunk_insert_const(symbols->strings, string) : NULL;
}

const GPtrArray *symbols_notices(const struct symbols *symbols)
{
	return symbols->notices;
}

bool symbols_is_system_path(const char *path)
{
	static const char *const directories[] = { "/bin/",   "/sbin/",   "/lib/",     "/lib32/",
						   "/lib64/", "/libx32/", "/libexec/", "/usr/" };

	for (size_t i = 0; i < G_N_ELEMENTS(directories); i++)
		if (g_str_has_prefix(path, directories[i]))
			return !g_str_has_prefix(path, "/usr/local/");
	return false;
}

bool symbols_is_system_source(const char *path)
{
	return g_str_has_prefix(path, "/usr/include/") || g_str_has_prefix(path, "/usr/lib/") ||
	       g_str_has_prefix(path, "/rustc/") || strstr(path, "/include/c++/") ||
	       python_paths_is_library_source(path);
}

struct module *symbols_module(struct symbols *symbols, const char *path, const uint8_t *build_id, size_t build_id_size)
{
	g_autofree char *hexadecimal = build_id_size ? module_file_hexadecimal(build_id, build_id_size) : NULL;
	struct module wanted = { .path = symbols_intern(symbols, path),
				 .build_id = symbols_intern(symbols, hexadecimal) };
	struct module *module = table_find(symbols->module_index, KEY(wanted.path, wanted.build_id));

	if (module)
		return module;
	const char *slash = strrchr(path, '/');

	wanted.name = symbols_intern(symbols, slash ? slash + 1 : path);
	wanted.is_python = python_paths_is_interpreter(path);
	wanted.is_packaged = python_paths_is_packaged(path);
	wanted.system = symbols_is_system_path(path) || wanted.is_python;
	wanted.last_used = UINT64_MAX;
	module = g_memdup2(&wanted, sizeof wanted);
	g_ptr_array_add(symbols->modules, module);
	return table_put(symbols->module_index, KEY(wanted.path, wanted.build_id), module);
}

const GPtrArray *symbols_modules(const struct symbols *symbols)
{
	return symbols->modules;
}

struct module_file *symbols_file_of(struct symbols *symbols, const struct module *module)
{
	if (!module->file)
		((struct module *)module)->file =
			module_file_open(module, symbols->debug_directories, symbols->notices);
	return module->file;
}

struct symbol_table *symbols_table_of(struct symbols *symbols, const struct module *module)
{
	struct module_file *file = symbols_file_of(symbols, module);

	if (!file->symbol_table)
		file->symbol_table = symbol_table_read(file);
	return file->symbol_table;
}

struct debug_info *symbols_debug_info_of(struct symbols *symbols, const struct module *module)
{
	struct module_file *file = symbols_file_of(symbols, module);

	if (!file->debug_info)
		file->debug_info = debug_info_read(symbols, file);
	return file->debug_info;
}

struct frames *symbols_pack_frames(const GArray *frames)
{
	struct frames *packed = g_malloc(sizeof *packed + frames->len * sizeof(struct frame));

	packed->count = frames->len;
	for (unsigned i = 0; i < frames->len; i++)
		packed->frame[i] = g_array_index(frames, struct frame, i);
	return packed;
}

/* The symbol table knows libc's public names, and the parameters of C++ functions that have internal linkage. */
static void name_by_symbol(struct symbols *symbols, const struct symbol *symbol, struct frame *frame)
{
	const char *known = frame->linkage;
	bool is_better = !known || (!names_is_mangled(known) && (*known == '_' || names_is_mangled(symbol->name)));

	if (is_better)
		names_describe(symbols, symbol->name, frame);
	if (known && known != frame->linkage && !names_is_mangled(symbol->name))
		frame->alias = known;
	else if (strcmp(symbol->name, frame->linkage) != 0)
		frame->alias = symbols_intern(symbols, symbol->name);
	else if (symbol->alias)
		frame->alias = symbols_intern(symbols, symbol->alias);
}

struct frames *symbols_lookup(struct symbols *symbols, const struct module *module, uint64_t address, bool is_return)
{
	g_autoptr(GArray) frames = g_array_new(false, true, sizeof(struct frame));
	const struct symbol *symbol = symbol_table_find(symbols_table_of(symbols, module), address - is_return);

	debug_info_frames(symbols_debug_info_of(symbols, module), address - is_return, frames);
	if (!frames->len)
		g_array_set_size(frames, 1);
	if (symbol)
		name_by_symbol(symbols, symbol, &g_array_index(frames, struct frame, frames->len - 1));
	for (unsigned i = 0; i < frames->len; i++) {
		struct frame *frame = &g_array_index(frames, struct frame, i);

		frame->module = module;
		frame->offset = address;
		frame->system = module->system || module->is_virtual ||
				(frame->file ? symbols_is_system_source(frame->file) : module->is_packaged);
	}
	return symbols_pack_frames(frames);
}

const char *symbols_variable(struct symbols *symbols, const struct module *module, uint64_t address)
{
	const struct symbol *symbol = symbol_table_find(symbols_table_of(symbols, module), address);
	struct frame frame = { 0 };

	if (symbol)
		names_describe(symbols, symbol->name, &frame);
	return frame.function;
}

bool symbols_may_be_entry(struct symbols *symbols, const struct module *module, uint64_t address)
{
	enum { ENTRY_CODE_SIZE = 64 };
	struct module_file *file = symbols_file_of(symbols, module);
	GElf_Ehdr header;

	return !file->handle || !gelf_getehdr(dwfl_module_getelf(file->handle, &file->bias), &header) ||
	       address - header.e_entry <= ENTRY_CODE_SIZE;
}
