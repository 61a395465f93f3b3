/* Looks at a program's file to find out why the library did not start in it. */
#pragma once

#include <stdbool.h>

bool executable_is_elf(const char *path);

/* Whether it is a dynamic loader, of any architecture. */
bool executable_is_loader(const char *path);

/* Whether it would not even start with the library in LD_PRELOAD. */
bool executable_rejects_library(const char *path);

/* Whether it was built with a sanitizer that brings its own malloc and its own way to exit. */
bool executable_is_sanitized(const char *path);

/* The file that runs when `path` is executed: symbolic links resolved, and for a script its interpreter. */
char *executable_resolve(const char *path);

/*
 * Returns why nothing can be preloaded into a resolved executable, and what to do, worded to follow its name. Returns
 * NULL for an ordinary dynamically linked program.
 */
const char *executable_obstacle(const char *path);
