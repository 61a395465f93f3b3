/* What the kernel says about the process's descriptors. */
#pragma once

#include "common/text.h"

/*
 * Visits each open descriptor. Without /proc, or with no descriptor left to read it by, each number is tried, at least
 * up to `highest_known`. Fails if a seccomp filter forbids that too.
 */
bool open_files_each(int highest_known, void (*visit)(int descriptor, void *data), void *data);

/* Closes this descriptor and all higher ones, also where the kernel has no close_range. */
void open_files_close_from(int first);

/* Adds a descriptor's path, its addresses or its type to `text`. Returns a socket's address family, or 0. */
unsigned open_files_describe(int descriptor, struct text *text);

/* Whether a descriptor that no wrapper saw is of a sort that glibc keeps open for itself, other than in a FILE. */
bool open_files_is_glibcs(int descriptor, unsigned family, const char *description);
