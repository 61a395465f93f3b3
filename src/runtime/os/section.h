/*
 * A section is a stretch of code in which a thread changes the runtime's state: in practice, the body of a wrapper.
 * Signals that would look at that state are put off until the section ends, and whatever the thread calls meanwhile
 * (the real allocator, a signal handler of the program's) finds the section taken and keeps its hands off.
 */
#pragma once

#include "runtime/os/arch.h"

struct seccomp_filter;
struct thread;

/* All of the runtime's TLS. It is initial-exec, so another thread's lies at a fixed distance from its descriptor. */
struct local {
	struct thread *thread;             /* NULL until the thread first allocates or frees */
	uintptr_t section;                 /* inside a section, the stack pointer of whoever entered it; else 0 */
	_Atomic uint64_t deferred;         /* a SIGNAL_BIT for each signal put off */
	const ucontext_t *_Atomic stopped; /* while the thread is stopped for a scan */
	struct range signal_stack;         /* as the program or the runtime last set it */
	uint32_t signal_stack_site;        /* of the block that it lay in then, or 0 */
	bool signal_stack_is_unmapped;     /* since then */
	const struct seccomp_filter *_Atomic vfork_filters; /* those of a vfork child, while it borrows this thread */
	uint32_t first_later_filter;                        /* see seccomp_note_thread() */
};

extern INTERNAL _Thread_local struct local local __attribute__((tls_model("initial-exec")));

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

/* Leaves, but returns false if signals were put off: then section_leave() has yet to be called. */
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
