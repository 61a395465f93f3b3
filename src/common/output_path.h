/* Resolves the path of an output, and finds out what is there. Nothing here allocates or changes a file. */
#pragma once

#include "common/system_call.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

enum output_path_kind {
	OUTPUT_PATH_FILE,       /* a regular file, which is replaced; it may not exist yet */
	OUTPUT_PATH_STREAM,     /* a pipe or a device */
	OUTPUT_PATH_DESCRIPTOR, /* such as /dev/stdout or /proc/PID/fd/3, which is only appended to */
};

struct output_path {
	enum output_path_kind kind;
	int descriptor; /* the number if it is one of this process's descriptors, otherwise -1 */
	int error;      /* the result of stat: 0 or -errno */
	struct stat status;
	char target[PATH_MAX]; /* with symbolic links followed, even to a file that does not exist yet */
};

void output_path_resolve(struct output_path *output, const char *path, system_call *call);

/* Whether both name the same regular file, or will once it is created. */
bool output_path_is_same(const struct output_path *first, const struct output_path *second, system_call *call);

/* Reads the start of a regular file as a string. Returns its length, or -errno. */
long output_path_read(const struct output_path *output, char *start, size_t size, system_call *call);
