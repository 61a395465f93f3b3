/*
 * The executable and libraries that stacks have passed through. A record outlives its library, so that frames keep
 * their module after dlclose. Call these inside a section, or with the world stopped.
 */
#pragma once

#include "common/trace_format.h"

#include <link.h>
#include <stdbool.h>

struct module {
	struct trace_module facts;
	const char *path;
	const struct link_map *_Atomic object; /* NULL once unloaded; written under the lock */
	const Elf64_Phdr *segments;            /* in the module's own memory: valid while it is loaded */
	size_t segment_count;
	bool is_loader;
	struct module *next; /* in the order of the ids */
};

/* The loaded module that holds an address, or NULL. */
struct module *modules_at(uintptr_t address);

/* Records every loaded module; the world must be stopped. */
void modules_refresh(void);

/* Returns the module that this link map belonged to, or NULL. */
struct module *modules_unload(const void *object);

const struct module *modules_first(void);
const struct module *modules_by_id(uint32_t id);

/* Whether an address lies in a loaded module's code. */
bool modules_is_code(uintptr_t address);
