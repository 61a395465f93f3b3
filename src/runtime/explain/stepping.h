/*
 * Has a thread trap after each instruction, to find the one that overwrites a holder or to record a step log. That is
 * slow, so it is done only where an earlier run has shown the need, and for a limited number of instructions.
 */
#pragma once

#include "runtime/explain/subjects.h"

/* Called from the signal handler, with the registers after the store and the store's own pc. */
extern INTERNAL void (*stepping_on_store)(struct registers *registers);
/* During that call: whether the word at an address was compared after each instruction. */
bool stepping_has_watched(uintptr_t address);

/* Hold the lock for these three. The runtime's own work is not stepped through, so that calls the first. */
void stepping_suspend(void);
void stepping_add_step_log(struct subject *subject);
/* Chooses what to look at, with the real return addresses in place. Returns whether there is anything. `cfa` is that of
 * a call that has just returned, or 0. */
bool stepping_prepare(struct thread *self, uintptr_t cfa);
/* Then one of these; the first outside the section. */
void stepping_start(void);
void stepping_abandon(void);
