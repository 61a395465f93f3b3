/* Each thread's nest of open scopes. */
#pragma once

#include "runtime/api/annotations.h"
#include "runtime/report/findings.h"

/* Closes what the last owner of this thread's records left open. */
void scopes_inherit(struct thread *self);

/* The visits that were open at the fork start anew; `self` is NULL if that thread had no annotations. */
void scopes_restart_in_child(struct thread *self);

/* These two need the world stopped. The second writes the scopes, and where the findings' blocks were born. */
void scopes_conclude(struct findings *findings);
void scopes_write(const struct findings *findings);
