/*
 * What the dynamic loader has loaded, asked in the same way of every glibc. Except for loader_open(), nothing here
 * takes a lock or allocates.
 */
#pragma once

#include "runtime/os/compiler.h"

#include <link.h>

enum { LOADER_NAMESPACES = 16 };

struct loaded_object {
	const struct link_map *object; /* NULL if there is none */
	struct range image;            /* of an executable with gaps, perhaps only one segment */
	const void *frame_index;       /* its .eh_frame_hdr, or NULL */
};

/* Call after symbols_start(). Returns what this loader lacks of all that is needed, or NULL. */
const char *loader_start(void);

struct loaded_object loader_find(uintptr_t address);

/* The first object of a namespace, or NULL. The program's own is number 0, and dlmopen makes the others. */
const struct link_map *loader_namespace(size_t number);

/* dlopen with RTLD_NOW and RTLD_LOCAL, whether or not the program has libdl. NULL if that fails. */
const struct link_map *loader_open(const char *name);
