/* Finds the library that belongs to this command, and puts it into LD_PRELOAD. */
#pragma once

#include "common/options.h"

#include <glib.h>

/* The library's real path, which the caller frees. */
char *preload_find_library(GError **error);

/* Whether our children could become another user and still be checked. */
bool preload_children_can_change_user(void);

/* Whether LD_PRELOAD can express this path, and every user that our children could become can access it. */
bool preload_can_use(const char *path);

/*
 * Sets LD_PRELOAD for this process's children: the library, the allocator if one was asked for, then the old value. If
 * they could not load the library from where it is, a copy or a symbolic link is put in `directory`.
 */
bool preload_export(const struct options *options, const char *directory, GError **error);
