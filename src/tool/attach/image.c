#include "tool/attach/image.h"

#include "common/attach_protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OLD_GLIBC \
	"its glibc is too old or unknown; attaching needs 2.35 or newer, so start it with leaktrace run --live"

enum { MAX_MODULES = 1 << 16, LOADER_LOCKS = 3, LARGEST_LOADER_STATE = 1 << 16, CODE_ALIGNMENT = 16 };

bool image_read(const struct image *image, uint64_t address, void *data, size_t size)
{
	return pread(image->memory, data, size, (off_t)address) == (ssize_t)size;
}

bool image_write(const struct image *image, uint64_t address, const void *data, size_t size)
{
	return pwrite(image->memory, data, size, (off_t)address) == (ssize_t)size;
}

/* An inode of 0 matches any. */
static int open_if_mapped(const char *path, uint64_t inode)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && (!inode || status.st_ino == inode)
		       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
		       : -1;
}

/* The file may be in a container, or have been replaced by an upgrade. Then libdw reads what is in memory. */
static int find_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start, char **path, Elf **elf)
{
	const struct image *image = *data;
	const struct task_mapping *mapping = task_mapping_at(image->mappings, start);

	if (*name != '/' || !mapping)
		return *name == '[' ? dwfl_linux_proc_find_elf(module, data, name, start, path, elf) : -1;
	g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%lx-%lx", image->id, mapping->start, mapping->end);
	g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", image->id, name);
	int file = open_if_mapped(link, 0);

	file = file >= 0 ? file : open_if_mapped(inside, mapping->inode);
	file = file >= 0 ? file : open_if_mapped(name, mapping->inode);
	return file >= 0 ? file : dwfl_linux_proc_find_elf(module, data, "/proc/ (deleted)", start, path, elf);
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start, const char *path,
			      const char *link, GElf_Word checksum, char **found)
{
	(void)module, (void)data, (void)name, (void)start, (void)path, (void)link, (void)checksum, (void)found;
	return -1;
}

static int give_image(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start, void *image)
{
	(void)module, (void)name, (void)start;
	*data = image;
	return DWARF_CB_OK;
}

static bool find_symbol(Dwfl_Module *module, const char *name, GElf_Sym *symbol, GElf_Addr *address)
{
	int count = module ? dwfl_module_getsymtab(module) : 0;

	for (int i = count > 0 ? dwfl_module_getsymtab_first_global(module) : 0; i < count; i++) {
		const char *found = dwfl_module_getsym_info(module, i, symbol, address, NULL, NULL, NULL);

		/* In a full symbol table, a default version is part of the name. */
		if (found && symbol->st_shndx != SHN_UNDEF && g_str_has_prefix(found, name) &&
		    (!found[strlen(name)] || g_str_has_prefix(found + strlen(name), "@@")))
			return true;
	}
	return false;
}

uint64_t image_symbol(Dwfl_Module *module, const char *name)
{
	GElf_Sym symbol;
	GElf_Addr address = 0;

	if (!find_symbol(module, name, &symbol, &address))
		return 0;
	return GELF_ST_TYPE(symbol.st_info) == STT_TLS ? symbol.st_value : address;
}

static uint64_t auxiliary_value(int id, uint64_t type)
{
	size_t size = 0;
	g_autofree Elf64_auxv_t *values = (void *)task_read(id, "auxv", &size);

	for (size_t i = 0; values && i < size / sizeof *values; i++)
		if (values[i].a_type == type)
			return values[i].a_un.a_val;
	return 0;
}

static bool is_for_this_machine(int id)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/exe", id);
	int file = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;
	bool is_read = file >= 0 && read(file, &header, sizeof header) == sizeof header;

	if (file >= 0)
		close(file);
	return !is_read || header.e_ident[EI_CLASS] == ELFCLASS64;
}

/* The locks are not exported, but nothing else in the loader's state is three recursive mutexes in a row. */
static uint64_t find_loader_locks(const struct image *image)
{
	GElf_Sym symbol;
	GElf_Addr address = 0;

	if (!find_symbol(image->loader, "_rtld_global", &symbol, &address) || symbol.st_size > LARGEST_LOADER_STATE)
		return 0;
	g_autofree char *state = g_malloc(symbol.st_size);
	size_t size = image_read(image, address, state, symbol.st_size) ? symbol.st_size : 0;

	for (size_t at = 0; at + LOADER_LOCKS * sizeof(pthread_mutex_t) <= size; at += sizeof(void *)) {
		const pthread_mutex_t *locks = (const void *)(state + at);
		size_t count = 0;

		while (count < LOADER_LOCKS && locks[count].__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
		       !locks[count].__data.__list.__prev && !locks[count].__data.__list.__next)
			count++;
		if (count == LOADER_LOCKS)
			return address + at;
	}
	return 0;
}

bool image_loader_is_idle(const struct image *image)
{
	pthread_mutex_t locks[LOADER_LOCKS];
	bool is_idle = image_read(image, image->loader_locks, locks, sizeof locks);

	for (size_t i = 0; is_idle && i < LOADER_LOCKS; i++)
		is_idle = !locks[i].__data.__lock;
	return is_idle;
}

static bool is_attached_runtime(const struct image *image, const struct link_map *object)
{
	char name[PATH_MAX] = "";

	return pread(image->memory, name, sizeof name - 1, (off_t)object->l_name) > 0 &&
	       (strstr(name, ATTACH_PATH_MARK) || g_str_equal(name, ATTACH_COPY_NAME));
}

bool image_has_new_runtime(const struct image *image)
{
	struct r_debug list = { 0 };
	struct link_map object;

	image_read(image, image_symbol(image->loader, "_r_debug"), &list, sizeof list);
	for (uint64_t at = (uint64_t)list.r_map, count = 0;
	     at && count++ < MAX_MODULES && image_read(image, at, &object, sizeof object); at = (uint64_t)object.l_next)
		if (is_attached_runtime(image, &object))
			return true;
	return false;
}

static bool is_elsewhere(const struct image *image, Dwfl_Module *module)
{
	const char *name = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
	g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", image->id, name);
	struct stat ours, theirs;

	return *name == '/' && stat(inside, &theirs) == 0 &&
	       (stat(name, &ours) != 0 || ours.st_ino != theirs.st_ino || ours.st_dev != theirs.st_dev);
}

static bool list_modules(struct image *image)
{
	bool shares_mounts = task_shares_namespace(image->id, "mnt");
	struct r_debug list;
	struct link_map object;

	if (!image_read(image, image_symbol(image->loader, "_r_debug"), &list, sizeof list) ||
	    list.r_state != RT_CONSISTENT)
		return false;
	for (uint64_t at = (uint64_t)list.r_map, count = 0; at; at = (uint64_t)object.l_next) {
		if (++count > MAX_MODULES || !image_read(image, at, &object, sizeof object))
			return false;
		Dwfl_Module *module = dwfl_addrmodule(image->dwfl, (uint64_t)object.l_ld);

		if (!module)
			continue;
		if (is_attached_runtime(image, &object)) {
			image->runtime = module;
			image->runtime_handle = at;
			continue;
		}
		g_ptr_array_add(image->modules, module);
		if (!image->allocator && image_symbol(module, "malloc"))
			image->allocator = module;
		if (!image->libc && image_symbol(module, "gnu_get_libc_version"))
			image->libc = module;
		image->has_own_files |= !shares_mounts && is_elsewhere(image, module);
	}
	return image->libc && image->allocator;
}

/* A program that was started by running the loader has no AT_BASE. */
static const char *find_loader(struct image *image)
{
	uint64_t base = auxiliary_value(image->id, AT_BASE);

	image->loader = dwfl_addrmodule(image->dwfl, base ? base : auxiliary_value(image->id, AT_ENTRY));
	if (!image_symbol(image->loader, "_rtld_global"))
		return base ? "it does not use glibc; leaktrace cannot be loaded into a program that is built for musl"
			    : "it is statically linked, so no library can be loaded into it; link it dynamically";
	image->loader_locks = find_loader_locks(image);
	return image->loader_locks ? NULL : OLD_GLIBC;
}

static const char *check_allocator(const struct image *image)
{
	if (image_symbol(image->allocator, "leaktrace_guarded_alloc"))
		return "it was started with leaktrace's preload; with --live or LEAKTRACE_LIVE=1, that has a profile";
	if (image->allocator == image->modules->pdata[0])
		return "it defines its own malloc, so its allocations cannot be seen; build it with the system's "
		       "allocator";
	return NULL;
}

enum image_state image_open(struct image *image, int id, const char **reason)
{
	static const Dwfl_Callbacks callbacks = { find_file, find_no_debug_file };
	g_autofree char *memory = g_strdup_printf("/proc/%d/mem", id);

	*image = (struct image){ id, open(memory, O_RDWR | O_CLOEXEC) };
	if (image->memory < 0)
		return errno == EACCES || errno == EPERM ? IMAGE_FORBIDDEN : IMAGE_CHANGING;
	if (!is_for_this_machine(id)) {
		*reason = "it is a 32-bit program";
		return IMAGE_UNSUITABLE;
	}
	/* The kernel fills in this vector last of all in an exec. */
	if (!auxiliary_value(id, AT_ENTRY))
		return IMAGE_CHANGING;
	image->mappings = task_mappings(id);
	image->modules = g_ptr_array_new();
	image->dwfl = dwfl_begin(&callbacks);
	if (!image->dwfl || dwfl_linux_proc_report(image->dwfl, id) != 0 ||
	    dwfl_report_end(image->dwfl, NULL, NULL) != 0 || dwfl_getmodules(image->dwfl, give_image, image, 0) != 0 ||
	    dwfl_linux_proc_attach(image->dwfl, id, true) != 0)
		return IMAGE_CHANGING;
	*reason = find_loader(image);
	if (!*reason && !list_modules(image))
		return IMAGE_CHANGING;
	/* Some distributions gave an older loader the third lock. There dlopen is in libdl, which may not be loaded. */
	if (!*reason && !image_symbol(image->libc, "dlopen"))
		*reason = OLD_GLIBC;
	*reason = *reason ? *reason : check_allocator(image);
	if (!image_read(image, auxiliary_value(id, AT_ENTRY), &(char){ 0 }, 1))
		return IMAGE_CHANGING;
	return *reason ? IMAGE_UNSUITABLE : IMAGE_READY;
}

void image_close(struct image *image)
{
	g_clear_pointer(&image->dwfl, dwfl_end);
	g_clear_pointer(&image->mappings, g_array_unref);
	g_clear_pointer(&image->modules, g_ptr_array_unref);
	if (image->memory >= 0)
		close(image->memory);
	image->memory = -1;
}

static uint64_t spare_code_in(Dwfl_Module *module, size_t size)
{
	uint64_t page = (uint64_t)getpagesize(), start = 0, end = 0;
	GElf_Addr bias = 0;
	Elf *elf = dwfl_module_getelf(module, &bias);
	GElf_Phdr segment;

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (!start && segment.p_flags & PF_X) {
			start = (segment.p_vaddr + segment.p_memsz + CODE_ALIGNMENT - 1) & -(uint64_t)CODE_ALIGNMENT;
			end = (start + page - 1) & -page;
		} else if (segment.p_vaddr < end) {
			return 0;
		}
	}
	return end - start >= size ? bias + start : 0;
}

/* The modules up to libc are never unloaded. */
uint64_t image_spare_code(const struct image *image, size_t size)
{
	uint64_t found = spare_code_in(image->libc, size);

	found = found ? found : spare_code_in(image->loader, size);
	for (unsigned i = 0; !found && image->modules->pdata[i] != image->libc; i++)
		if (*dwfl_module_info(image->modules->pdata[i], NULL, NULL, NULL, NULL, NULL, NULL, NULL) == '/')
			found = spare_code_in(image->modules->pdata[i], size);
	return found;
}
