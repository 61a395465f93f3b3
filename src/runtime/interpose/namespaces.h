/*
 * dlmopen gives a library a libc of its own, which preloads do not reach. Its blocks would go unseen, and what they
 * point to would seem lost. So that libc's allocation functions are led to the wrappers before anything binds to them.
 */
#pragma once

#include "runtime/record/thread.h"

/* Call at each allocation of a thread that has `opens_namespace` set: the loader makes some before it relocates. */
void namespaces_adopt(struct thread *self);
