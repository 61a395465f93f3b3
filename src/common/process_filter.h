/* ONLY and SKIP: the rule by which both the command and the runtime match a process. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct filtered_process {
	const char *executable;
	const char *name; /* the one it was started by, which counts too: python3 is a link to python3.11 */
	int (*fnmatch)(const char *glob, const char *string, int flags); /* the C library's */
};

enum filter_result {
	FILTER_NO_OPINION, /* SKIP does not match, and there is no ONLY */
	FILTER_IN_ONLY,
	FILTER_NOT_IN_ONLY,
	FILTER_IN_SKIP,
};

bool process_filter_matches(const struct filtered_process *process, const char *glob, size_t length);

/* Either list may be NULL. */
enum filter_result process_filter_apply(const struct filtered_process *process, const char *only, const char *skip);
