/* Empties a thread's ring into the counters, and into whatever else is following events. */
#pragma once

#include "runtime/record/thread.h"

/* Call in the thread's own section, or on another thread once it has finished or the world is stopped. */
void drain_thread(struct thread *thread);
/* The same for the calling thread when its ring is due, unless pace_may_wait(). It may also sweep the thread's tree. */
void drain_own(struct thread *self);
