#include "common/program_file.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/types.h>

/* The first two are the kernel's limits. A loader names its symbol versions near its start. */
enum { FIRST_LINE_LIMIT = 256, INTERPRETER_LIMIT = 5, PIECE = PROGRAM_FILE_SCRATCH, VERSIONS_WITHIN = 32 << 10 };

/* The linker's name for this binary's own ELF header. */
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

static ssize_t read_at(system_call *call, int file, void *buffer, size_t size, off_t offset)
{
	return call(SYS_pread64, file, (long)buffer, (long)size, offset, 0, 0);
}

static bool is_glibcs_loader(int loader, system_call *call, char piece[PIECE])
{
	static const char version[] = "GLIBC_PRIVATE";

	for (off_t offset = 0; offset < VERSIONS_WITHIN; offset += PIECE - sizeof version) {
		ssize_t size = read_at(call, loader, piece, PIECE, offset);

		for (const char *at = piece; at + sizeof version <= piece + (size > 0 ? size : 0); at++)
			if (*at == *version && memcmp(at, version, sizeof version) == 0)
				return true;
	}
	return false;
}

/* Leaves the path of the program's loader in `piece`, if it has one. */
static bool find_loader(int program, system_call *call, char piece[PIECE])
{
	Elf64_Ehdr header;
	Elf64_Phdr segment = { 0 };

	memcpy(&header, piece, sizeof header);
	for (unsigned i = 0; i < header.e_phnum && segment.p_type != PT_INTERP; i++)
		if (read_at(call, program, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
		    sizeof segment)
			return false;
	ssize_t length =
		segment.p_type == PT_INTERP ? read_at(call, program, piece, PIECE - 1, (off_t)segment.p_offset) : 0;

	piece[length > 0 ? length : 0] = '\0';
	return length > 0;
}

static bool is_for_this_machine(const char *start, ssize_t size)
{
	Elf64_Ehdr header;

	memcpy(&header, start, sizeof header);
	return size >= (ssize_t)sizeof header && memcmp(header.e_ident, __ehdr_start.e_ident, EI_DATA + 1) == 0 &&
	       header.e_machine == __ehdr_start.e_machine;
}

static const char *interpreter_of_script(char *line)
{
	char *start = line + 2, *end;

	while (*start == ' ' || *start == '\t')
		start++;
	for (end = start; *end && !strchr(" \t\n", *end);)
		end++;
	*end = '\0';
	return start;
}

static bool is_named_as_loader(const char *path)
{
	const char *slash = strrchr(path, '/');

	return strncmp(slash ? slash + 1 : path, "ld-", strlen("ld-")) == 0;
}

bool program_file_rejects_library(const char *path, system_call *call, char scratch[PROGRAM_FILE_SCRATCH])
{
	char *piece = scratch;
	bool is_loader = false, rejects = false;

	/* Each iteration follows one step: from a script to its interpreter, or from a program to its loader. */
	for (int round = 0; path && round <= INTERPRETER_LIMIT + 1; round++) {
		bool may_be_loader = is_loader || is_named_as_loader(path);
		int file = (int)call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0,
				     0, 0);
		ssize_t size = file < 0 ? 0 : read_at(call, file, piece, FIRST_LINE_LIMIT, 0);

		piece[size > 0 ? size : 0] = '\0';
		path = NULL;
		if (piece[0] == '#' && piece[1] == '!') {
			path = interpreter_of_script(piece);
		} else if (is_for_this_machine(piece, size)) {
			is_loader = !is_loader && find_loader(file, call, piece);
			path = is_loader ? piece : NULL;
			rejects = !path && may_be_loader && !is_glibcs_loader(file, call, piece);
		}
		if (file >= 0)
			call(SYS_close, file, 0, 0, 0, 0, 0);
	}
	return rejects;
}
