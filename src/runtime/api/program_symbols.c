#include "runtime/api/program_symbols.h"

#include "runtime/os/process.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

struct wanted {
	const char *const *names;
	void **addresses;
	size_t count;
};

static void search(const struct wanted *wanted, const char *file, const Elf64_Shdr *table, const Elf64_Shdr *strings)
{
	const Elf64_Sym *symbols = (const void *)(file + table->sh_offset);

	for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; symbol++) {
		if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
		    symbol->st_name >= strings->sh_size)
			continue;
		for (size_t i = 0; i < wanted->count; i++)
			if (strncmp(file + strings->sh_offset + symbol->st_name, wanted->names[i],
				    strings->sh_size - symbol->st_name) == 0)
				wanted->addresses[i] = (void *)(_r_debug.r_map->l_addr + symbol->st_value);
	}
}

static bool lies_within(const Elf64_Shdr *section, size_t size)
{
	return section->sh_offset <= size && section->sh_size <= size - section->sh_offset;
}

static void search_mapped(const struct wanted *wanted, const char *file, size_t size)
{
	const Elf64_Ehdr *header = (const void *)file;

	if (size < sizeof *header || header->e_shoff > size ||
	    header->e_shnum > (size - header->e_shoff) / sizeof(Elf64_Shdr))
		return;
	const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);

	for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++)
		if (table->sh_type == SHT_SYMTAB && table->sh_link < header->e_shnum && lies_within(table, size) &&
		    lies_within(&sections[table->sh_link], size))
			search(wanted, file, table, &sections[table->sh_link]);
}

void program_symbols_find(const char *const *names, void **addresses, size_t count)
{
	for (size_t i = 0; i < count; i++)
		addresses[i] = symbols_first(names[i]).address;
	/* The link leads to the very file that runs, even if a build has replaced it; but not if the loader was run. */
	int descriptor = system_open(getauxval(AT_BASE) ? "/proc/self/exe" : process.executable, O_RDONLY, 0);

	if (descriptor < 0)
		return;
	long size = SYSCALL(SYS_lseek, descriptor, 0, SEEK_END);
	long file = SYSCALL(SYS_mmap, NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);

	system_close(descriptor);
	if (file < 0)
		return;
	search_mapped(&(struct wanted){ names, addresses, count }, (const char *)file, (size_t)size);
	SYSCALL(SYS_munmap, file, size);
}
