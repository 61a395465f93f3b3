/*
 * Tells output/standard_error before the program closes descriptor 2. Each wrapper ends in a tail call, and leaves no
 * frame.
 */
#include "runtime/os/kept_file.h"
#include "runtime/os/open_files.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/output/standard_error.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static void before_closing(int descriptor)
{
	if (unlikely(descriptor == 2))
		standard_error_before_closing(2, 2);
}

EXPORT int close(int fd)
{
	/* A loop that closes every number comes to the kept descriptor too, which the program never opened. */
	if (unlikely(kept_file_is(fd)))
		return NEXT(close)(-1);
	before_closing(fd);
	return NEXT(close)(fd);
}

EXPORT int dup2(int fd, int fd2)
{
	before_closing(fd2);
	return NEXT(dup2)(fd, fd2);
}

EXPORT int dup3(int fd, int fd2, int flags)
{
	before_closing(fd2);
	return NEXT(dup3)(fd, fd2, flags);
}

EXPORT int fclose(FILE *stream)
{
	before_closing(stream == stderr ? 2 : -1);
	return NEXT(fclose)(stream);
}

EXPORT FILE *freopen(const char *filename, const char *modes, FILE *stream)
{
	before_closing(stream == stderr ? 2 : -1);
	return NEXT(freopen)(filename, modes, stream);
}

EXPORT FILE *freopen64(const char *filename, const char *modes, FILE *stream) __attribute__((alias("freopen")));

/* Closes the part of a range that lies below the kept descriptor, and returns where the rest starts. */
static unsigned close_around_copy(unsigned first, unsigned last)
{
	standard_error_before_closing(first, last);
	unsigned copy = (unsigned)kept_file_descriptor();

	if (copy == UINT_MAX || copy < first || copy > last)
		return first;
	for (unsigned descriptor = first; descriptor < copy; descriptor++)
		system_close((int)descriptor);
	return copy + 1;
}

/* glibc has these two since 2.34, but a program may find ours by their names. */
EXPORT int close_range(unsigned fd, unsigned max_fd, int flags)
{
	unsigned rest = flags ? fd : close_around_copy(fd, max_fd);

	if (rest > max_fd && fd <= max_fd)
		return 0;
	return NEXT(close_range) ? NEXT(close_range)(rest, max_fd, flags)
				 : (int)NEXT(syscall)(SYS_close_range, rest, max_fd, flags);
}

EXPORT void closefrom(int lowfd)
{
	unsigned rest = close_around_copy(lowfd < 0 ? 0 : (unsigned)lowfd, INT_MAX);

	if (NEXT(closefrom))
		NEXT(closefrom)((int)rest);
	else
		open_files_close_from((int)rest);
}
