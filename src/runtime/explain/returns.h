/*
 * Has chosen calls return through the trampoline of os/probes.h. The real return addresses are in place whenever the
 * runtime works on behalf of the thread, so stacks are taken as usual. Hold the lock.
 */
#pragma once

#include "runtime/explain/subjects.h"

/* A call whose end matters to a subject. */
struct wait {
	struct subject *subject; /* NULL once it is cancelled */
	const struct local *thread;
	int tid;
	uintptr_t slot, address; /* where its return address lies, and what that is */
	uintptr_t sp, cfa;       /* its frame */
	bool ends_pause;         /* it is a call that the subject's step log skips, and not one of its path */
};

/* Returns whether the return from `frame` to `caller` can be watched. */
bool returns_wait_for(struct thread *self, struct subject *subject, const struct registers *frame,
		      const struct registers *caller);
/* The same for the call that a step log skips. */
bool returns_pause_step_log(struct thread *self, struct subject *subject);
/* With NULL, those of all subjects. */
void returns_cancel(const struct subject *subject);

/*
 * Puts the thread's real return addresses back. The calls that have been left without a return are passed to
 * `unwound`. `sp` is the program's.
 */
void returns_restore(struct thread *self, uintptr_t sp, void (*unwound)(const struct wait *wait));
/* The opposite, before the thread goes back to the program. */
void returns_divert(void);

/* Whether a call of the subject's path was left by the end of its thread. */
bool returns_thread_has_ended(const struct subject *subject);

/* Where the call that has this CFA really returns to. */
uintptr_t returns_real_address(uintptr_t cfa);
/* Takes one of the thread's waits for that call off the list. False if there is none. */
bool returns_take(uintptr_t cfa, struct wait *wait);
