/* What the program has said of one thread through the API, and the way into a section for the API's calls. */
#pragma once

#include "runtime/api/names.h"
#include "runtime/record/thread.h"

/* It passes to a later thread with its `struct thread`. Only the owner touches it, unless the world is stopped. */
struct annotations {
	unsigned pauses;
	uint64_t exempt_from; /* the number of the process's pause that does not hold for this thread */
	const struct name *tag;
	struct scope *scope; /* the innermost open one, or NULL */
	struct map twins;    /* from a scope and a site to the twin that new blocks get */
	struct nest *nest;   /* private to scopes.c */
	struct rows *rows;   /* private to event_log.c */
};

/*
 * Enters a section, and returns a thread that has annotations. NULL, outside a section, if memory has run out or the
 * call comes from a signal handler that interrupted the runtime: such a call is dropped.
 */
struct thread *annotations_enter(uintptr_t sp);
#define ANNOTATIONS_ENTER() annotations_enter((uintptr_t)__builtin_dwarf_cfa())

/* Makes them if need be. NULL if there is no memory. */
struct annotations *annotations_of(struct thread *thread);
