/* Pausing, for the process and for one thread. */
#pragma once

#include "runtime/api/annotations.h"
#include "runtime/report/findings.h"

/* Acts on ENABLED. */
void control_start(void);

/* Says so if nothing was ever tracked. */
void control_conclude(const struct findings *findings);

bool control_is_paused(struct thread *self);

/* Ends one of the calling thread's own pauses; unlike leaktrace_enable_thread(), it does nothing if there is none. */
void control_end_thread_pause(void);
