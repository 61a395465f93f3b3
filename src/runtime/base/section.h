/*
 * A section is the runtime's re-entrancy guard: the stretch of code in which a thread changes the runtime's state, in
 * practice the body of a wrapper. Signals that would read that state are deferred until the section ends. Whatever the
 * thread calls meanwhile, such as the real allocator or a signal handler, cannot enter one, and leaves the state alone.
 */
#pragma once

#include "runtime/os/local.h"

/* Set once a signal handler has left a section by longjmp, and so perhaps something half done. */
extern INTERNAL _Atomic bool section_any_was_abandoned;

bool section_was_abandoned(uintptr_t sp);
void section_raise_deferred(void);

/* Called by a signal handler that found the thread in a section. */
void section_defer(int signal);

/* Fails if the thread is in a section already. */
ALWAYS_INLINE bool section_enter(uintptr_t sp)
{
	if (unlikely(local.section) && !section_was_abandoned(sp))
		return false;
	local.section = sp;
	SIGNAL_FENCE();
	return true;
}

#define SECTION_ENTER() section_enter((uintptr_t)__builtin_dwarf_cfa())

/* Leaves, but returns false if signals were deferred: then section_leave() has yet to be called. */
ALWAYS_INLINE bool section_try_to_leave(void)
{
	SIGNAL_FENCE();
	local.section = 0;
	SIGNAL_FENCE();
	return !LOAD_RELAXED(&local.deferred);
}

ALWAYS_INLINE void section_leave(void)
{
	if (unlikely(!section_try_to_leave()))
		section_raise_deferred();
}
