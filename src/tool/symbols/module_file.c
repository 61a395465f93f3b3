#include "tool/symbols/module_file.h"

#include "common/options.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

enum candidate { CANDIDATE_USED, CANDIDATE_MISSING, CANDIDATE_DIFFERENT };

char *module_file_hexadecimal(const uint8_t *bytes, size_t size)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < size; i++)
		g_string_append_printf(text, "%02x", bytes[i]);
	return g_string_free(text, false);
}

static bool is_same_build(const struct module *module, int descriptor, const struct stat *status)
{
	Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
	const void *bytes = NULL;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : -1;
	g_autofree char *build_id = size > 0 ? module_file_hexadecimal(bytes, MIN((size_t)size, 32)) : NULL;
	uint64_t written = (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;

	elf_end(elf);
	if (module->build_id || build_id)
		return g_strcmp0(module->build_id, build_id) == 0;
	/* A date in the future comes from a wrong clock, and says nothing. */
	return written <= module->last_used || written / 1000 > (uint64_t)g_get_real_time();
}

static enum candidate try_file(struct module_file *file, const struct module *module, const char *path)
{
	/* A trace names any path it likes: a pipe there must not block. */
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (descriptor < 0)
		return CANDIDATE_MISSING;
	if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && is_same_build(module, descriptor, &status))
		file->handle = dwfl_report_elf(file->session, module->name, path, descriptor, 0, true);
	if (file->handle)
		return CANDIDATE_USED;
	close(descriptor);
	return CANDIDATE_DIFFERENT;
}

/* Looks for a copy of the same build, or for its debug file, which serves as well. */
static void try_directories(struct module_file *file, const struct module *module, const char *directories)
{
	size_t length = 0;

	for (const char *item; !file->handle && (item = options_next_item(&directories, &length));) {
		g_autofree char *by_id = g_strdup_printf("%.*s/.build-id/%.2s/%s", (int)length, item, module->build_id,
							 module->build_id + 2);
		g_autofree char *by_name = g_strdup_printf("%.*s/%s", (int)length, item, module->name);
		g_autofree char *by_path = g_strdup_printf("%.*s/%s", (int)length, item, module->path);
		const char *stems[] = { by_id, by_name, by_path };

		for (size_t i = 0; i < 2 * G_N_ELEMENTS(stems) && !file->handle; i++) {
			g_autofree char *path = g_strconcat(stems[i / 2], i % 2 ? "" : ".debug", NULL);

			try_file(file, module, path);
		}
	}
}

/* libdw asks the servers in DEBUGINFOD_URLS for a module that it knows only by its build id. */
static void try_debuginfod(struct module_file *file, const struct module *module)
{
	const char *servers = g_getenv("DEBUGINFOD_URLS");
	size_t size = strlen(module->build_id) / 2;
	uint8_t bytes[32];

	if (!servers || !*servers)
		return;
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(g_ascii_xdigit_value(module->build_id[2 * i]) * 16 +
				     g_ascii_xdigit_value(module->build_id[2 * i + 1]));
	file->handle = dwfl_report_module(file->session, module->name, 0, UINT32_MAX);
	if (file->handle)
		dwfl_module_report_build_id(file->handle, bytes, size, 0);
}

static char *explain_absence(const struct module *module, enum candidate candidate, int cause)
{
	const char *advice = module->build_id ? "; --debug-dirs can name a directory with the build that ran" : "";

	if (candidate == CANDIDATE_DIFFERENT)
		return g_strdup_printf("%s has changed since the run, so its frames have no names%s", module->path,
				       advice);
	return g_strdup_printf("%s cannot be read (%s), so its frames have no names%s", module->path, g_strerror(cause),
			       advice);
}

struct module_file *module_file_open(const struct module *module, const char *debug_directories, GPtrArray *notices)
{
	struct module_file *file = g_new0(struct module_file, 1);
	g_autofree char *directories = debug_directories
					       ? g_strconcat(debug_directories, "," SYSTEM_DEBUG_DIRECTORY, NULL)
					       : g_strdup(SYSTEM_DEBUG_DIRECTORY);

	file->search_path = g_strdelimit(g_strconcat(",.debug,", directories, NULL), ",", ':');
	file->callbacks = (Dwfl_Callbacks){ .find_elf = dwfl_build_id_find_elf,
					    .find_debuginfo = dwfl_standard_find_debuginfo,
					    .section_address = dwfl_offline_section_address,
					    .debuginfo_path = &file->search_path };
	file->session = module->is_virtual ? NULL : dwfl_begin(&file->callbacks);
	if (!file->session)
		return file;
	enum candidate candidate = try_file(file, module, module->path);
	int cause = errno;

	if (!file->handle && module->build_id)
		try_directories(file, module, directories);
	if (!file->handle && module->build_id)
		try_debuginfod(file, module);
	dwfl_report_end(file->session, NULL, NULL);
	if (!file->handle || !dwfl_module_getelf(file->handle, &file->bias)) {
		file->handle = NULL;
		g_ptr_array_add(notices, explain_absence(module, candidate, cause));
	}
	return file;
}

void module_file_close(struct module_file *file)
{
	dwfl_end(file->session);
	g_free(file->search_path);
	g_free(file);
}

Dwarf *module_file_dwarf(const struct module_file *file, uint64_t *shift)
{
	Dwarf_Addr bias = 0;
	Dwarf *dwarf = file->handle ? dwfl_module_getdwarf(file->handle, &bias) : NULL;

	*shift = file->bias - bias;
	return dwarf;
}

char *module_file_source_path(const char *name, const char *directory)
{
	if (*name == '/' || (directory && *directory == '/'))
		return g_canonicalize_filename(name, *name == '/' ? "/" : directory);
	/* Reproducible builds record no absolute directory. */
	while (g_str_has_prefix(name, "./"))
		name += 2;
	return g_strdup(name);
}
