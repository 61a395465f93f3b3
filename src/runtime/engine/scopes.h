/* Each thread's stack of open scopes. Call inside a section, with a thread that has annotations. */
#pragma once

#include "runtime/output/findings.h"
#include "runtime/record/thread.h"

void scopes_enter(struct thread *self, const char *name, const char *type);
void scopes_exit(struct thread *self, const char *name);
void scopes_change_metric(struct thread *self, const char *name, double value, bool adds);
/* Forgets the figures of all threads' scopes. `self` may be NULL. */
void scopes_clear(struct thread *self);

/* Updates the open scope's live and peak bytes from the events that are being drained, for any thread. */
void scopes_follow_level(struct thread *thread, struct range batch);
/* Closes what the last owner of this thread's records left open. */
void scopes_inherit(struct thread *self);
/* The visits that were open at the fork start anew. */
void scopes_restart_in_child(void);

/* These two need the world stopped. The second adds the scopes to the trace that is being written. */
void scopes_conclude(struct findings *findings);
void scopes_write(void);
