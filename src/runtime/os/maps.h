/* The kernel's list of the process's mappings. Hold the lock, or have the world stopped. */
#pragma once

#include "runtime/os/compiler.h"

struct maps_entry {
	struct range range;
	bool is_writable, is_shared;
	const char *name; /* a path, something in brackets, or empty; valid until the next entry is read */
};

/* Visits the entries until `visit` returns false. Fails if /proc is out of reach. */
bool maps_each(bool (*visit)(const struct maps_entry *entry, void *data), void *data);
