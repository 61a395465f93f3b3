/*
 * Points a running program at the wrappers, and back again. That changes the libraries' symbol tables, for lazy
 * binding, dlsym and libraries that are loaded later, and every word in the modules' data that holds a function's
 * address. Each change is one atomic store, so other threads may run meanwhile; but the caller must hold the loader's
 * lock.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

/* From now on, the functions of os/redirect.h only add to the list here. */
void bindings_start(void);

/*
 * Adds a wrapper that stands where an exported one does under a preload: around all others, and unseen by the runtime's
 * own lookups. Returns the function that it should call, or NULL if the library has none.
 */
void *bindings_add(const struct link_map *library, const char *name, void *wrapper);

/* False if a security policy forbids some of it. */
bool bindings_apply(void);
void bindings_undo(void);
