/*
 * Call frame information for code that was built without unwind tables but with -g. It is then in .debug_frame, which
 * is not loaded and has no index, so it is read from the module's file when a stack first needs it.
 */
#pragma once

#include "runtime/unwind/modules.h"

/* A description entry and its common entry, both known to lie within the section. */
struct frame_entries {
	const uint8_t *description, *common;
	uintptr_t bias; /* to add to the addresses in them */
};

/* Reads a module's section, if it has one and this is the first call for it. Call it under the lock. */
void debug_frame_load(const struct module *module);

/* Among the sections that have been read. It takes no lock. */
bool debug_frame_find(const struct link_map *object, uintptr_t instruction, struct frame_entries *entries);
