#include "runtime/os/thread_layout.h"

#include "common/text.h"
#include "runtime/os/elf_file.h"
#include "runtime/os/symbols.h"

#include <limits.h>
#include <string.h>

enum { SIZE, LIST, TID, FLAGS, USED_STACKS, USER_STACKS, FACTS };

/* A field's description is its width in bits, its number of elements and its offset; a size is a single number. */
enum { OFFSET_OF_FIELD = 2 };

static const char names[][48] = {
	[SIZE] = "_thread_db_sizeof_pthread",
	[LIST] = "_thread_db_pthread_list",
	[TID] = "_thread_db_pthread_tid",
	[FLAGS] = "_thread_db_pthread_cancelhandling",
	[USED_STACKS] = "_thread_db_rtld_global__dl_stack_used",
	[USER_STACKS] = "_thread_db_rtld_global__dl_stack_user",
};

static size_t number_in(const uint32_t *description, size_t fact)
{
	return description ? description[fact == SIZE ? 0 : OFFSET_OF_FIELD] : 0;
}

static const uint32_t *description_in_file(const struct elf_file *file, const Elf64_Sym *symbol)
{
	const Elf64_Shdr *section = elf_file_section(file, symbol->st_shndx);
	size_t offset = section ? symbol->st_value - section->sh_addr : 0;

	return section && offset < section->sh_size && symbol->st_size <= section->sh_size - offset
		       ? (const uint32_t *)(file->bytes + section->sh_offset + offset)
		       : NULL;
}

/* Until 2.32 the lists are libpthread's own variables; in 2.33 they are described, like all else. */
static void read_symbols(const struct elf_file *file, size_t facts[FACTS], struct thread_layout *layout)
{
	const Elf64_Shdr *table = elf_file_section_named(file, ".symtab");
	const Elf64_Shdr *strings = table ? elf_file_section(file, table->sh_link) : NULL;
	const Elf64_Sym *symbols = strings ? (const Elf64_Sym *)(file->bytes + table->sh_offset) : NULL;

	for (size_t i = 0; symbols && i < table->sh_size / sizeof *symbols; i++) {
		const Elf64_Sym *symbol = &symbols[i];

		if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT)
			continue;
		for (size_t fact = 0; fact < FACTS; fact++)
			if (elf_file_string_is(file, strings, symbol->st_name, names[fact]))
				facts[fact] = number_in(description_in_file(file, symbol), fact);
		if (elf_file_string_is(file, strings, symbol->st_name, "stack_used"))
			layout->lists[0] = symbol->st_value;
		if (elf_file_string_is(file, strings, symbol->st_name, "__stack_user"))
			layout->lists[1] = symbol->st_value;
	}
}

/* If the program has not loaded it, the one that it could load lies beside libc. */
static bool open_libpthread(struct elf_file *file)
{
	static char buffer[PATH_MAX] BULKY;
	struct text path = TEXT_OVER(buffer);

	if (symbols_libpthread())
		return elf_file_open(file, symbols_libpthread()->l_name);
	text_format(&path, "%s", symbols_libc()->l_name);
	const char *slash = strrchr(buffer, '/');

	path.length = slash ? (size_t)(slash + 1 - buffer) : 0;
	text_format(&path, "libpthread.so.0");
	return elf_file_open(file, buffer);
}

const char *thread_layout_read(struct thread_layout *layout)
{
	uintptr_t *const *exported_state = symbols_in(symbols_libc(), "__nptl_rtld_global").address;
	uintptr_t state = (uintptr_t)(exported_state ? *exported_state : symbols_first("_rtld_global").address);
	size_t facts[FACTS] = { 0 };
	struct elf_file file;

	if (symbols_libc_has_threads()) {
		for (size_t fact = 0; fact < FACTS; fact++)
			facts[fact] = number_in(symbols_in(symbols_libc(), names[fact]).address, fact);
	} else if (open_libpthread(&file)) {
		read_symbols(&file, facts, layout);
		elf_file_close(&file);
	} else {
		return "libpthread.so.0, which describes this C library's threads, cannot be read";
	}
	layout->descriptor_size = facts[SIZE];
	layout->list_offset = facts[LIST];
	layout->tid_offset = facts[TID];
	layout->flags_offset = facts[FLAGS];
	layout->lists_are_in_libpthread = layout->lists[0] && layout->lists[1];
	if (state && facts[USED_STACKS] && facts[USER_STACKS]) {
		layout->lists[0] = state + facts[USED_STACKS];
		layout->lists[1] = state + facts[USER_STACKS];
	}
	if (facts[SIZE] && facts[LIST] && facts[TID] && facts[FLAGS] && layout->lists[0] && layout->lists[1])
		return NULL;
	return symbols_libc_has_threads() ? "this C library does not describe its threads"
					  : "libpthread.so.0 was stripped of the symbols that describe its threads";
}
