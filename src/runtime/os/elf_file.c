#include "runtime/os/elf_file.h"

#include "runtime/os/system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

bool elf_file_open(struct elf_file *file, const char *path)
{
	int descriptor = system_open(path, O_RDONLY | O_NONBLOCK, 0);

	if (descriptor < 0)
		return false;
	long size = SYSCALL(SYS_lseek, descriptor, 0, SEEK_END);
	long bytes = size < (long)sizeof(Elf64_Ehdr)
			     ? -1
			     : SYSCALL(SYS_mmap, NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);

	system_close(descriptor);
	if (bytes < 0)
		return false;
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;

	*file = (struct elf_file){ (const char *)bytes, (size_t)size };
	if (header->e_shoff <= file->size && header->e_shnum <= (file->size - header->e_shoff) / sizeof(Elf64_Shdr)) {
		file->sections = (const void *)(file->bytes + header->e_shoff);
		file->section_count = header->e_shnum;
	}
	return true;
}

bool elf_file_open_executable(struct elf_file *file, const char *path)
{
	/* If the loader was run as a program, the link leads to the loader. */
	return elf_file_open(file, getauxval(AT_BASE) ? "/proc/self/exe" : path);
}

void elf_file_close(struct elf_file *file)
{
	SYSCALL(SYS_munmap, file->bytes, file->size);
}

const Elf64_Shdr *elf_file_section(const struct elf_file *file, size_t index)
{
	const Elf64_Shdr *section = index < file->section_count ? &file->sections[index] : NULL;

	return section && section->sh_offset <= file->size && section->sh_size <= file->size - section->sh_offset
		       ? section
		       : NULL;
}

bool elf_file_string_is(const struct elf_file *file, const Elf64_Shdr *strings, size_t offset, const char *name)
{
	return strings && offset < strings->sh_size &&
	       strncmp(file->bytes + strings->sh_offset + offset, name, strings->sh_size - offset) == 0;
}

const Elf64_Shdr *elf_file_section_named(const struct elf_file *file, const char *name)
{
	const Elf64_Shdr *names = elf_file_section(file, ((const Elf64_Ehdr *)file->bytes)->e_shstrndx);

	for (size_t i = 0; i < file->section_count; i++)
		if (elf_file_string_is(file, names, file->sections[i].sh_name, name))
			return elf_file_section(file, i);
	return NULL;
}
