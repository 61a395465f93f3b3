/* Empties a thread's ring into the counters, and shows each batch to whoever listens. */
#pragma once

#include "runtime/record/thread.h"

/* It runs in the thread's own section, or on another thread while the world is stopped. */
typedef void drain_listener(struct thread *thread, struct range batch);

/* An event of this size is drained at once. 0 drains every event as it happens. */
extern INTERNAL _Atomic size_t drain_urgent_size;

/* Listeners hear of a batch after it has been counted. Adding one twice has no effect. */
void drain_listen(drain_listener *listener);

void drain_thread(struct thread *thread);
