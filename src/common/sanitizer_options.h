/* Reads LeakSanitizer's options, from LSAN_OPTIONS or __lsan_default_options(). Nothing here allocates. */
#pragma once

#include "common/options.h"

#include <limits.h>

#define SANITIZER_VARIABLE "LSAN_OPTIONS"

enum sanitizer_root {
	SANITIZER_STACKS = 1 << 0,
	SANITIZER_REGISTERS = 1 << 1,
	SANITIZER_GLOBALS = 1 << 2,
	SANITIZER_TLS = 1 << 3,
	SANITIZER_REGIONS = 1 << 4,
};

/* What a process does about them by itself, at its check. All zeros is LeakSanitizer's defaults. */
struct sanitizer_options {
	bool skips_leaks, skips_leaks_at_exit, uses_unaligned;
	unsigned unused_roots; /* a set of enum sanitizer_root */
	bool has_exit_code;
	unsigned exit_code;
	char suppressions[PATH_MAX]; /* the file, or empty */
};

/*
 * Adds one list to `options`. The names of those that have no effect are appended to `ignored`, each after a blank.
 * `is_variable` says that the list is LSAN_OPTIONS, of which the command has taken its part.
 */
void sanitizer_options_read(struct sanitizer_options *options, const char *list, bool is_variable,
			    struct text *ignored);

/* That part: sets the options of leaktrace's that shape the report. Call it before its own variables are read. */
void sanitizer_options_translate(struct options *options, const char *list, const char *directory);
