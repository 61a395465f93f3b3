#include "runtime/engine/drain.h"

#include "runtime/base/assertions.h"
#include "runtime/engine/scopes.h"
#include "runtime/output/event_log.h"
#include "runtime/output/live_pace.h"
#include "runtime/output/live_profile.h"
#include "runtime/record/collection.h"
#include "runtime/record/labels.h"

void drain_thread(struct thread *thread)
{
	ASSERT_IN_SECTION();
	/* More than one batch waits only if a signal handler left a wrapper by longjmp before it could drain. */
	while (!ring_is_empty(&thread->ring)) {
		struct range batch = ring_peek(&thread->ring);

		counters_count(&thread->counters, &thread->ring, batch, live_profile_place_counters);
		if (live_pace_totals)
			live_pace_note_drain();
		if (event_log_is_on)
			event_log_add_batch(thread, batch);
		if (LOAD_RELAXED(&labels_are_in_use)) {
			scopes_follow_level(thread, batch);
			labels_count_frees(thread, batch);
		}
		ring_consume(&thread->ring, batch);
	}
}

void drain_own(struct thread *self)
{
	drain_thread(self);
	if (unlikely(collection_is_due(self)))
		collection_run(self);
}
