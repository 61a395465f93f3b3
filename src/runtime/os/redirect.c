#include "runtime/os/redirect.h"

#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

void (*redirect_collector)(const struct link_map *library, const struct redirection *list, size_t count);

/* How the loader left the page at an address. Some layouts put symbols beside code, and bound references in RELRO. */
static int protection_at(const struct link_map *object, uintptr_t address)
{
	const Elf64_Ehdr *file = (const Elf64_Ehdr *)object->l_addr;
	bool is_executable = object == _r_debug.r_map;
	const Elf64_Phdr *segments =
		(const Elf64_Phdr *)(is_executable ? getauxval(AT_PHDR) : object->l_addr + file->e_phoff);
	size_t count = is_executable ? getauxval(AT_PHNUM) : file->e_phnum;
	int protection = PROT_READ;

	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		struct range range = { object->l_addr + segment->p_vaddr,
				       object->l_addr + segment->p_vaddr + segment->p_memsz };

		if (segment->p_type == PT_GNU_RELRO && range_holds(range, address) &&
		    address < align_down(range.end, system_page_size))
			return PROT_READ;
		if (segment->p_type == PT_LOAD && range_holds(range, address))
			protection |=
				(segment->p_flags & PF_X ? PROT_EXEC : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0);
	}
	return protection;
}

static bool set_writable(const struct link_map *object, struct range range, bool writable)
{
	uintptr_t page = align_down(range.start, system_page_size);

	return SYSCALL(SYS_mprotect, page, range.end - page,
		       protection_at(object, range.start) | (writable ? PROT_WRITE : 0)) == 0;
}

bool redirect_word(const struct link_map *object, uintptr_t slot, void *target)
{
	struct range range = { slot, slot + sizeof slot };

	if (!set_writable(object, range, true))
		return false;
	*(any_word *)slot = (uintptr_t)target;
	set_writable(object, range, false);
	return true;
}

bool redirect_lookups(const struct link_map *library, const struct redirection *list, size_t count)
{
	if (!redirect_collector)
		return redirect_lookups_now(library, list, count);
	redirect_collector(library, list, count);
	return true;
}

bool redirect_lookups_now(const struct link_map *library, const struct redirection *list, size_t count)
{
	struct range table = { UINTPTR_MAX, 0 };
	Elf64_Sym *symbols[2 * count]; /* each one's default version, and then an older one */

	for (size_t i = 0; i < 2 * count; i++) {
		const char *name = list[i / 2].name;

		if (i % 2 == 0)
			symbols[i] = symbols_entry(library, name);
		else
			symbols[i] =
				symbols[i - 1] ? symbols_older_version(library, name, symbols[i - 1]->st_value) : NULL;
		if (symbols[i])
			table = (struct range){ smaller(table.start, (uintptr_t)symbols[i]),
						larger(table.end, (uintptr_t)(symbols[i] + 1)) };
	}
	if (!table.end)
		return true;
	if (!set_writable(library, table, true))
		return false;
	for (size_t i = 0; i < 2 * count; i++) {
		if (!symbols[i])
			continue;
		symbols[i]->st_value = (uintptr_t)list[i / 2].target - library->l_addr;
		/* It may have been an indirect function. */
		symbols[i]->st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbols[i]->st_info), STT_FUNC);
	}
	return set_writable(library, table, false);
}

bool redirect_lookups_will_work(const struct link_map *library)
{
	for (const Elf64_Dyn *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
		uintptr_t table = (uintptr_t)symbols_dynamic_address(library, entry);

		/* The call changes nothing, but fails for a sealed mapping. */
		if (entry->d_tag == DT_SYMTAB)
			return protection_at(library, table) == PROT_READ &&
			       set_writable(library, (struct range){ table, table + 1 }, false);
	}
	return false;
}

static bool rebind(const struct link_map *object, Elf64_Sxword table_tag, Elf64_Sxword size_tag,
		   const uintptr_t *former, struct range span, const struct redirection *list, size_t count)
{
	const Elf64_Rela *table = NULL;
	size_t length = 0, relative = 0;

	for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		table = entry->d_tag == table_tag ? symbols_dynamic_address(object, entry) : table;
		length = entry->d_tag == size_tag ? entry->d_un.d_val / sizeof *table : length;
		relative = entry->d_tag == DT_RELACOUNT && table_tag == DT_RELA ? entry->d_un.d_val : relative;
	}
	for (size_t at = relative; table && at < length; at++) {
		uintptr_t slot = object->l_addr + table[at].r_offset;
		bool may_match = ELF64_R_SYM(table[at].r_info) && slot % sizeof slot == 0 &&
				 range_holds(span, *(any_word *)slot);

		for (size_t i = 0; may_match && i < count; i++)
			if (former[i] && *(any_word *)slot == former[i] && !redirect_word(object, slot, list[i].target))
				return false;
	}
	return true;
}

bool redirect_bindings(const struct link_map *library, const struct redirection *list, size_t count)
{
	uintptr_t former[count];
	struct range span = { UINTPTR_MAX, 0 };
	bool done = true;

	if (redirect_collector)
		return true;
	for (size_t i = 0; i < count; i++) {
		former[i] = (uintptr_t)symbols_in(library, list[i].name).address;
		if (former[i])
			span = (struct range){ smaller(span.start, former[i]), larger(span.end, former[i] + 1) };
	}
	for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
		if (object != library && !(symbols_is_libc(library) && symbols_is_libc(object)))
			done &= rebind(object, DT_RELA, DT_RELASZ, former, span, list, count) &&
				rebind(object, DT_JMPREL, DT_PLTRELSZ, former, span, list, count);
	return done;
}

bool redirect_libc(const struct redirection *list, size_t count)
{
	const struct link_map *libc = symbols_libc(), *libpthread = symbols_libpthread();

	return redirect_bindings(libc, list, count) && redirect_lookups(libc, list, count) &&
	       (!libpthread ||
		(redirect_bindings(libpthread, list, count) && redirect_lookups(libpthread, list, count)));
}

struct imports {
	const struct redirection *list;
	size_t count;
	bool has_failed;
};

static void redirect_import(const struct link_map *library, const char *name, uintptr_t slot, void *data)
{
	struct imports *imports = data;

	for (size_t i = 0; i < imports->count && !imports->has_failed; i++)
		if (strcmp(name, imports->list[i].name) == 0)
			imports->has_failed = !redirect_word(library, slot, imports->list[i].target);
}

bool redirect_imports(const struct link_map *library, const struct redirection *list, size_t count)
{
	struct imports imports = { list, count };

	symbols_each_reference(library, redirect_import, &imports);
	return !imports.has_failed;
}
