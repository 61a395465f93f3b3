#include "runtime/unwind/modules.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/map.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/blocks/blocks.h"
#include "runtime/os/fault.h"
#include "runtime/os/loader.h"
#include "runtime/os/maps.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/unwind/python/python.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

/* All guarded by the lock. */
static struct module *first, *last;
static struct map by_object, by_id;
static char path_buffer[2 * PATH_MAX] BULKY;

static bool copy_path_if_at(const struct maps_entry *entry, void *start)
{
	if (entry->range.start == (uintptr_t)start && *entry->name == '/')
		memcpy(path_buffer, entry->name, strlen(entry->name) + 1);
	return entry->range.start < (uintptr_t)start;
}

/* Copies the path of the file that is mapped at `start` into path_buffer. */
static bool find_mapped_path(uintptr_t start)
{
	*path_buffer = '\0';
	return maps_each(copy_path_if_at, (void *)start) && *path_buffer;
}

/* A relative name was relative to the directory of that moment, which only the kernel remembers. */
static const char *absolute_path(const char *name, uintptr_t start)
{
	if (*name == '/')
		return name;
	if (find_mapped_path(start))
		return path_buffer;
	struct text path = TEXT_OVER(path_buffer);

	text_format(&path, "%s/%s", process.directory, name);
	if (SYSCALL(SYS_faccessat, AT_FDCWD, path_buffer, 0) != 0 && SYSCALL(SYS_getcwd, path_buffer, PATH_MAX) > 0) {
		path.length = strlen(path_buffer);
		text_format(&path, "/%s", name);
	}
	return path_buffer;
}

static void read_build_id(struct module *module, const Elf64_Phdr *segment)
{
	uintptr_t at = module->facts.bias + segment->p_vaddr, end = at + segment->p_memsz;
	size_t alignment = segment->p_align == 8 ? 8 : 4;

	while (at + sizeof(Elf64_Nhdr) <= end) {
		const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
		uintptr_t content = align_up(at + sizeof *note + note->n_namesz, alignment);

		at = align_up(content + note->n_descsz, alignment);
		if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
		    memcmp(note + 1, "GNU", 4) == 0 && note->n_descsz <= sizeof module->facts.build_id) {
			module->facts.build_id_size = note->n_descsz;
			memcpy(module->facts.build_id, (const void *)content, note->n_descsz);
		}
	}
}

static void read_segments(struct module *module, uintptr_t start)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;

	if (module->facts.flags & MODULE_EXECUTABLE && getauxval(AT_BASE)) {
		module->segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
		module->segment_count = getauxval(AT_PHNUM);
	} else if (system_can_read(start) && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0) {
		module->segments = (const Elf64_Phdr *)(start + header->e_phoff);
		module->segment_count = header->e_phnum;
		/* Tools that edit a library move its headers out of the first segment. */
		if (!system_can_read((uintptr_t)module->segments) ||
		    !system_can_read((uintptr_t)(module->segments + header->e_phnum) - 8))
			module->segment_count = 0;
	}
}

/*
 * Editing tools can also leave the headers where the file offset is no guide. Then no segment holds the dynamic
 * section.
 */
static bool segments_are_plausible(const struct module *module)
{
	for (size_t i = 0; i < module->segment_count; i++)
		if (module->segments[i].p_type == PT_DYNAMIC)
			return module->facts.bias + module->segments[i].p_vaddr == (uintptr_t)module->object->l_ld;
	return false;
}

static struct module describe(const struct loaded_object *found)
{
	const struct link_map *object = found->object;
	struct module module = { .object = object };

	module.facts.bias = object->l_addr;
	module.facts.start = found->image.start;
	module.facts.end = found->image.end;
	module.facts.flags = (object == _r_debug.r_map ? MODULE_EXECUTABLE : 0) |
			     (object == symbols_self() ? MODULE_LEAKTRACE : 0) |
			     (module.facts.start == getauxval(AT_SYSINFO_EHDR) ? MODULE_VIRTUAL : 0);
	module.is_loader = object->l_addr == _r_debug.r_ldbase && !(module.facts.flags & MODULE_EXECUTABLE);
	read_segments(&module, module.facts.start);
	if (!segments_are_plausible(&module))
		module.segment_count = 0;
	for (const Elf64_Phdr *segment = module.segments; segment < module.segments + module.segment_count; segment++) {
		if (segment->p_type == PT_NOTE)
			read_build_id(&module, segment);
		/*
		 * For an executable with gaps between its segments, the loader tells only the segment that was asked
		 * for.
		 */
		if (segment->p_type == PT_LOAD) {
			module.facts.start = smaller(module.facts.start, object->l_addr + segment->p_vaddr);
			module.facts.end =
				larger(module.facts.end, object->l_addr + segment->p_vaddr + segment->p_memsz);
		}
	}
	if (module.facts.flags & MODULE_EXECUTABLE)
		module.path = process.executable;
	else if (module.facts.flags & MODULE_LEAKTRACE)
		module.path = process.library;
	else
		module.path = module.facts.flags & MODULE_VIRTUAL ? object->l_name
								  : absolute_path(object->l_name, module.facts.start);
	return module;
}

/* A library that comes back to the same place takes up its old record, so that reloading it costs no memory. */
static struct module *reuse_record(const struct module *fresh)
{
	for (struct module *old = first; old; old = old->next) {
		if (old->object || old->facts.bias != fresh->facts.bias || !fresh->facts.build_id_size ||
		    memcmp(old->facts.build_id, fresh->facts.build_id, sizeof old->facts.build_id) != 0 ||
		    strcmp(old->path, fresh->path) != 0)
			continue;
		old->object = fresh->object;
		old->facts.flags = fresh->facts.flags;
		return old;
	}
	return NULL;
}

static struct module *append(const struct module *fresh)
{
	struct module *module = memory_keep(sizeof *module);
	const char *path = memory_keep_string(fresh->path);

	if (!module || !path)
		return NULL;
	*module = *fresh;
	module->path = path;
	module->facts.id = last ? last->facts.id + 1 : 1;
	if (!map_put(&by_id, module->facts.id, (uintptr_t)module))
		return NULL;
	*(last ? &last->next : &first) = module;
	last = module;
	return module;
}

struct module *modules_at(uintptr_t address)
{
	struct loaded_object found = loader_find(address);

	if (!found.object)
		return NULL;
	lock_acquire();
	struct module *module = (struct module *)map_get(&by_object, (uintptr_t)found.object);

	if (!module) {
		struct module fresh = describe(&found);

		module = reuse_record(&fresh);
		module = module ? module : append(&fresh);
		if (module && map_put(&by_object, (uintptr_t)fresh.object, (uintptr_t)module)) {
			/*
			 * The loader frees a link map last of all when it unloads a library, with or without dlclose.
			 */
			blocks_watch((uintptr_t)module->object);
			if (python_notice(module))
				frames_are_not_enough = true;
		}
	}
	lock_release();
	return module;
}

static void record_object(void *object)
{
	modules_at((uintptr_t)((const struct link_map *)object)->l_ld);
}

static void record_namespaces(void *unused)
{
	(void)unused;
	for (size_t space = 0; space < LOADER_NAMESPACES; space++)
		for (const struct link_map *object = loader_namespace(space); object; object = object->l_next)
			fault_try(record_object, (void *)object);
}

/* A thread may have been stopped halfway through dlclose, with a library unmapped but still listed. */
void modules_refresh(void)
{
	ASSERT_WORLD_STOPPED();
	fault_try(record_namespaces, NULL);
	lock_reset();
}

struct module *modules_unload(const void *object)
{
	lock_acquire();
	struct module *module = (struct module *)map_get(&by_object, (uintptr_t)object);

	if (module) {
		map_put(&by_object, (uintptr_t)object, 0);
		module->object = NULL;
		module->facts.flags |= MODULE_UNLOADED;
	}
	lock_release();
	return module;
}

const struct module *modules_first(void)
{
	return first;
}

const struct module *modules_by_id(uint32_t id)
{
	lock_acquire();
	const struct module *module = id ? (const struct module *)map_get(&by_id, id) : NULL;

	lock_release();
	return module;
}

bool modules_is_code(uintptr_t address)
{
	const struct module *module = modules_at(address);

	for (size_t i = 0; module && i < module->segment_count; i++) {
		const Elf64_Phdr *segment = &module->segments[i];

		if (segment->p_type == PT_LOAD && address - module->facts.bias - segment->p_vaddr < segment->p_memsz)
			return segment->p_flags & PF_X;
	}
	return false;
}
