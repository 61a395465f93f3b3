/*
 * Redirects a library's functions to the runtime's where symbol interposition does not. No other thread may
 * be changing the same library.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct redirection {
	const char *name;
	void *target;
};

/* If set, redirect_lookups() only tells it, and redirect_bindings() does nothing: see attach/bindings.h. */
extern void (*redirect_collector)(const struct link_map *library, const struct redirection *list, size_t count);

/* Changes the library's own symbol table, which is what later lookups read, RTLD_DEEPBIND ones too. */
bool redirect_lookups(const struct link_map *library, const struct redirection *list, size_t count);
/* The same, whether or not there is a collector. */
bool redirect_lookups_now(const struct link_map *library, const struct redirection *list, size_t count);

/* Whether that is certain to succeed. Security policies may forbid it where the table lies beside code. */
bool redirect_lookups_will_work(const struct link_map *library);

/* Changes the references that other objects have bound to the library already. Call it before redirect_lookups(). */
bool redirect_bindings(const struct link_map *library, const struct redirection *list, size_t count);

/* Both of those, for libc and for a libpthread that is apart from it. */
bool redirect_libc(const struct redirection *list, size_t count);

/* Changes one pointer to a function among an object's data, even if the loader has made it read-only. */
bool redirect_word(const struct link_map *object, uintptr_t slot, void *target);

/* Changes what the library's own references to these names lead to. It must have been loaded with RTLD_NOW. */
bool redirect_imports(const struct link_map *library, const struct redirection *list, size_t count);
