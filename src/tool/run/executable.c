#include "tool/run/executable.h"

#include "common/program_file.h"
#include "tool/base/kernel.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits on a script's first line, and on scripts that interpret scripts. */
enum { FIRST_LINE_LIMIT = 256, INTERPRETER_LIMIT = 5 };

/* The linker's name for this command's own ELF header, which is for the same machine as the library's. */
extern const ElfW(Ehdr) __ehdr_start;

static int open_program(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool executable_rejects_library(const char *path)
{
	return program_file_rejects_library(path, kernel_call, (char[PROGRAM_FILE_SCRATCH]){ 0 });
}

static bool starts_with(const char *path, const char *magic, char start[FIRST_LINE_LIMIT])
{
	int descriptor = open_program(path);

	if (descriptor < 0)
		return false;
	ssize_t length = read(descriptor, start, FIRST_LINE_LIMIT - 1);

	close(descriptor);
	start[MAX(length, 0)] = '\0';
	return g_str_has_prefix(start, magic);
}

bool executable_is_elf(const char *path)
{
	char start[FIRST_LINE_LIMIT];

	return starts_with(path, ELFMAG, start);
}

char *executable_resolve(const char *path)
{
	g_autofree char *current = g_strdup(path);
	char line[FIRST_LINE_LIMIT];

	for (int i = 0; i < INTERPRETER_LIMIT && starts_with(current, "#!", line); i++) {
		const char *interpreter = line + 2 + strspn(line + 2, " \t");

		g_free(current);
		current = g_strndup(interpreter, strcspn(interpreter, " \t\n"));
	}
	char *real = realpath(current, NULL);

	return real ? real : g_steal_pointer(&current);
}

static const char *privilege_obstacle(const char *path, const struct stat *status)
{
	if (status->st_mode & S_ISUID)
		return "is setuid, so the loader ignores LD_PRELOAD; check a copy without that bit";
	if (status->st_mode & S_ISGID)
		return "is setgid, so the loader ignores LD_PRELOAD; check a copy without that bit";
	if (getxattr(path, "security.capability", NULL, 0) > 0)
		return "has file capabilities, so the loader ignores LD_PRELOAD; check a copy without them";
	return NULL;
}

static Elf_Data *read_segment(Elf *elf, unsigned segment_type, Elf_Type data_type)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == segment_type)
			return elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, data_type);
	return NULL;
}

/* Returns NULL if the file cannot be read. */
static Elf *read_elf(const char *path)
{
	int descriptor = open_program(path);

	if (descriptor < 0)
		return NULL;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);

	elf_cntl(elf, ELF_C_FDREAD);
	close(descriptor);
	return elf;
}

/* It has no interpreter, like a static program, but unlike one it has a library's name. */
bool executable_is_loader(const char *path)
{
	Elf *elf = read_elf(path);
	Elf_Data *dynamic = read_segment(elf, PT_INTERP, ELF_T_BYTE) ? NULL : read_segment(elf, PT_DYNAMIC, ELF_T_DYN);
	bool has_name = false;
	GElf_Dyn entry;

	for (int i = 0; dynamic && gelf_getdyn(dynamic, i, &entry); i++)
		has_name |= entry.d_tag == DT_SONAME;
	elf_end(elf);
	return has_name;
}

static bool names_sanitizer(Elf *elf, Elf_Scn *section)
{
	static const char *const entries[] = { "__asan_init", "__lsan_init", "__msan_init", "__tsan_init", NULL };
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
		return false;
	for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (name && g_strv_contains(entries, name))
			return true;
	}
	return false;
}

bool executable_is_sanitized(const char *path)
{
	Elf *elf = read_elf(path);
	bool found = false;

	for (Elf_Scn *section = NULL; !found && (section = elf_nextscn(elf, section));)
		found = names_sanitizer(elf, section);
	elf_end(elf);
	return found;
}

static const char *format_obstacle(Elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return NULL;
	if (header.e_machine != __ehdr_start.e_machine || header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS])
		return "is built for another architecture than this leaktrace; build it for this one";
	const Elf_Data *loader = read_segment(elf, PT_INTERP, ELF_T_BYTE);

	return loader ? NULL : "is statically linked, so nothing can be preloaded; link it dynamically";
}

const char *executable_obstacle(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return "ran without leaktrace, and its file is gone; it may have been statically linked";
	const char *obstacle = privilege_obstacle(path, &status);

	if (obstacle)
		return obstacle;
	if (executable_rejects_library(path))
		return "does not use glibc's dynamic loader; link it against glibc";
	Elf *elf = read_elf(path);

	if (!elf)
		return "ran without leaktrace, and its file cannot be read; it may be statically linked";
	obstacle = format_obstacle(elf);
	elf_end(elf);
	return obstacle;
}
