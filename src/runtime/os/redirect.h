/*
 * Redirects a library's functions to the runtime's where symbol interposition does not. For a library that no other
 * thread uses yet.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct redirection {
	const char *name;
	void *target;
};

/* Changes the library's own symbol table, which is what later lookups read, RTLD_DEEPBIND ones too. */
bool redirect_lookups(const struct link_map *library, const struct redirection *list, size_t count);

/* Changes the references that other objects have bound to the library already. Call it before redirect_lookups(). */
bool redirect_bindings(const struct link_map *library, const struct redirection *list, size_t count);

/* Changes what the library's own references to these names lead to. It must have been loaded with RTLD_NOW. */
bool redirect_imports(const struct link_map *library, const struct redirection *list, size_t count);
