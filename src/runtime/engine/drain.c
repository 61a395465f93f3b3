#include "runtime/engine/drain.h"

#include "runtime/base/assertions.h"
#include "runtime/engine/scopes.h"
#include "runtime/output/event_log.h"
#include "runtime/output/live_profile.h"
#include "runtime/record/collection.h"
#include "runtime/record/labels.h"

void drain_thread(struct thread *thread)
{
	ASSERT_IN_SECTION();
	/* There are more batches if their times differ, or a signal handler left a wrapper by longjmp before it
	 * drained. */
	while (!ring_is_empty(&thread->ring)) {
		struct range batch = counters_count(&thread->counters, &thread->ring, live_profile_place_counters);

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
	if (pace_may_wait(&self->counters.pace, &self->ring))
		return;
	drain_thread(self);
	if (unlikely(collection_is_due(self)))
		collection_run(self);
}
