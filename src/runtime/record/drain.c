#include "runtime/record/drain.h"

enum { MAX_LISTENERS = 8 };

_Atomic size_t drain_urgent_size = URGENT_SIZE;

static drain_listener *_Atomic listeners[MAX_LISTENERS];

void drain_listen(drain_listener *listener)
{
	for (size_t i = 0; i < MAX_LISTENERS; i++) {
		drain_listener *found = NULL;

		if (atomic_compare_exchange_strong(&listeners[i], &found, listener) || found == listener)
			return;
	}
}

void drain_thread(struct thread *thread)
{
	/* More than one batch waits only if a signal handler left a wrapper by longjmp before it could drain. */
	while (!ring_is_empty(&thread->ring)) {
		struct range batch = ring_peek(&thread->ring);

		counters_count(&thread->counters, &thread->ring, batch);
		for (size_t i = 0; i < MAX_LISTENERS && LOAD_ACQUIRE(&listeners[i]); i++)
			listeners[i](thread, batch);
		ring_consume(&thread->ring, batch);
	}
}
