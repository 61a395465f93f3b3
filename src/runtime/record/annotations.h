/* What the program has set for one thread through the API. */
#pragma once

#include "runtime/record/names.h"
#include "runtime/record/thread.h"

/* It passes to a later thread with its `struct thread`. Only the owner touches it, unless the world is stopped. */
struct annotations {
	unsigned pauses;
	uint64_t exempt_from; /* the number of the process's pause that does not hold for this thread */
	const struct name *tag;
	struct scope *scope;             /* the innermost open one, or NULL */
	struct map clones;               /* from a scope and a site to the clone that new blocks get */
	struct scope_stack *scope_stack; /* private to scopes.c */
	struct rows *rows;               /* private to event_log.c */
};

/* Makes them if need be. NULL if there is no memory. */
struct annotations *annotations_of(struct thread *thread);
