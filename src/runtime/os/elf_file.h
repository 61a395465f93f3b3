/* A program's or library's file, mapped for a moment to read sections that the loader does not load. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct elf_file {
	const char *bytes;
	size_t size;
	const Elf64_Shdr *sections;
	size_t section_count;
};

/* On success it must be closed. No descriptor stays open meanwhile. */
bool elf_file_open(struct elf_file *file, const char *path);
/* The same for the running executable, even if a build has replaced it. */
bool elf_file_open_executable(struct elf_file *file, const char *path);
void elf_file_close(struct elf_file *file);

/* NULL if there is no such section, or it does not lie within the file. */
const Elf64_Shdr *elf_file_section(const struct elf_file *file, size_t index);

/* Whether the string at `offset` in a table of strings is `name`. */
bool elf_file_string_is(const struct elf_file *file, const Elf64_Shdr *strings, size_t offset, const char *name);

const Elf64_Shdr *elf_file_section_named(const struct elf_file *file, const char *name);
