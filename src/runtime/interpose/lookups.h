/*
 * Decides when libc's symbol table is pointed at the wrappers. That copies some 15 of its pages, a large part of what a
 * short process pays, and only dlsym and libraries that are loaded later ever read the result. So unless some module
 * refers to dlsym, it waits until the loader allocates a link map, which it does with calloc before anything else.
 */
#pragma once

#include "runtime/os/compiler.h"

/* At start-up: calls `redirect` now and returns its result, or keeps it for later and returns true. */
bool lookups_redirect_when_needed(bool (*redirect)(void));

/* At start-up: has this called before each calloc of the loader's, outside any lock of the runtime's. */
void lookups_watch_loader(void (*watcher)(void));

/* The loader's addresses. `size` is 0 unless a redirection waits, or there is a watcher. */
extern INTERNAL struct lookups_trigger {
	uintptr_t start;
	_Atomic size_t size;
} lookups_trigger;

void lookups_redirect_now(void);

ALWAYS_INLINE void lookups_note_calloc(uintptr_t caller)
{
	if (unlikely(caller - lookups_trigger.start < LOAD_ACQUIRE(&lookups_trigger.size)))
		lookups_redirect_now();
}
