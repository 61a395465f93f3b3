/* Pausing, for the process and for one thread. Blocks that are allocated meanwhile get UNTRACKED_SITE. */
#pragma once

#include "runtime/record/thread.h"

/* Set before the first pause begins. */
extern INTERNAL _Atomic bool pause_is_in_use;

/* Acts on ENABLED. */
void pause_start(void);
/* `self` may be NULL. */
bool pause_applies(const struct thread *self);
/* Whether the process has been paused from its start until now. */
bool pause_has_never_ended(void);

void pause_process(void);
void pause_resume_process(void);

/* These two need a thread with annotations, inside a section. A thread's pauses nest. */
void pause_thread(struct thread *self);
/* If it has none, `may_exempt` lets it out of the process's present pause. */
void pause_resume_thread(struct thread *self, bool may_exempt);
