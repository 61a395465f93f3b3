/*
 * dlmopen gives a library a libc of its own, which preloads do not reach. Its blocks would go unseen, and what they
 * point to would seem lost. So that libc's allocation functions are redirected to the wrappers before anything binds to
 * them.
 */
#pragma once

#include "runtime/record/thread.h"

#include <link.h>

/* Makes later lookups of the allocation functions in a libc find the wrappers; of their __libc_ aliases too, if
 * the wrappers of those never call libc's. */
bool namespaces_redirect_heap(const struct link_map *libc, bool with_aliases);

/* Call before the thread opens a new namespace. */
void namespaces_expect(void);
/* Call at each allocation of a thread that has `opens_namespace` set: the loader makes some before it relocates. */
void namespaces_adopt(struct thread *self);
