#include "runtime/base/program_symbols.h"

#include "runtime/base/process.h"
#include "runtime/os/elf_file.h"
#include "runtime/os/symbols.h"

static void search(const struct elf_file *file, const Elf64_Shdr *table, const char *const *names, void **addresses,
		   size_t count)
{
	const Elf64_Shdr *strings = elf_file_section(file, table->sh_link);
	const Elf64_Sym *symbols = (const void *)(file->bytes + table->sh_offset);

	for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; symbol++) {
		if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
			continue;
		for (size_t i = 0; i < count; i++)
			if (elf_file_string_is(file, strings, symbol->st_name, names[i]))
				addresses[i] = (void *)(_r_debug.r_map->l_addr + symbol->st_value);
	}
}

void program_symbols_find(const char *const *names, void **addresses, size_t count)
{
	struct elf_file file;

	for (size_t i = 0; i < count; i++)
		addresses[i] = symbols_first(names[i]).address;
	if (!elf_file_open_executable(&file, process.executable))
		return;
	const Elf64_Shdr *table = elf_file_section_named(&file, ".symtab");

	if (table)
		search(&file, table, names, addresses, count);
	elf_file_close(&file);
}

struct range program_symbols_extent(const char *name, unsigned type, size_t least_size)
{
	struct definition exported = symbols_first(name);
	struct range found = { 0 };
	struct elf_file file;

	if (exported.address && exported.size >= least_size)
		return (struct range){ (uintptr_t)exported.address, (uintptr_t)exported.address + exported.size };
	if (!elf_file_open_executable(&file, process.executable))
		return found;
	const Elf64_Shdr *table = elf_file_section_named(&file, ".symtab");
	const Elf64_Shdr *strings = table ? elf_file_section(&file, table->sh_link) : NULL;

	for (size_t i = 0; strings && i < table->sh_size / sizeof(Elf64_Sym); i++) {
		const Elf64_Sym *symbol = (const Elf64_Sym *)(file.bytes + table->sh_offset) + i;
		uintptr_t address = _r_debug.r_map->l_addr + symbol->st_value;

		if (ELF64_ST_TYPE(symbol->st_info) == type && symbol->st_size >= least_size &&
		    elf_file_string_is(&file, strings, symbol->st_name, name))
			found = (struct range){ address, address + symbol->st_size };
	}
	elf_file_close(&file);
	return found;
}
