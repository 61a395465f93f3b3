/* Empties a thread's ring into the counters, and into whatever else is following events. */
#pragma once

#include "runtime/record/thread.h"

/* Call in the thread's own section, or on another thread once it has finished or the world is stopped. */
void drain_thread(struct thread *thread);
/* The same for the calling thread, whose tree it may also sweep: see collection_run(). */
void drain_own(struct thread *self);
