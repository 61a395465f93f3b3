#include "common/process_filter.h"

#include "common/options.h"

#include <string.h>

#define ANY_FOLDER "*/"

static bool matches(const struct filtered_process *process, const char *glob, const char *string)
{
	return process->fnmatch(glob, string, 0) == 0;
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* A relative glob with a slash, such as tests/unit-*, matches the end of the path. */
static bool matches_path(const struct filtered_process *process, const char *glob_in_any_folder, const char *path)
{
	const char *glob = glob_in_any_folder + strlen(ANY_FOLDER);

	if (!strchr(glob, '/'))
		return matches(process, glob, last_part(path));
	return matches(process, glob, path) || matches(process, glob_in_any_folder, path);
}

bool process_filter_matches(const struct filtered_process *process, const char *glob, size_t length)
{
	char buffer[sizeof ANY_FOLDER + length], *copy = buffer + strlen(ANY_FOLDER);

	memcpy(copy, glob, length);
	copy[length] = '\0';
	if (matches(process, copy, process->executable))
		return true;
	while (strncmp(copy, "./", 2) == 0)
		copy += 2;
	*--copy = '/';
	*--copy = '*';
	return matches_path(process, copy, process->executable) || matches_path(process, copy, process->name);
}

static bool is_listed(const struct filtered_process *process, const char *globs)
{
	size_t length = 0;

	for (const char *glob; (glob = options_next_item(&globs, &length));)
		if (process_filter_matches(process, glob, length))
			return true;
	return false;
}

enum filter_result process_filter_apply(const struct filtered_process *process, const char *only, const char *skip)
{
	if (is_listed(process, skip))
		return FILTER_IN_SKIP;
	if (!only)
		return FILTER_NO_OPINION;
	return is_listed(process, only) ? FILTER_IN_ONLY : FILTER_NOT_IN_ONLY;
}
