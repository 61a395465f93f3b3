#include "runtime/record/pace.h"

#include "runtime/base/process.h"
#include "runtime/os/system.h"

enum {
	/* A single drain takes about a five-hundredth of the time in which another is earned. */
	DRAIN_COST = MILLISECOND / 20,
	ALLOWANCE = 4096 * DRAIN_COST,
	/* A busy thread goes back to single drains when it has earned this much. */
	RESUME_THRESHOLD = 32 * DRAIN_COST,
	/* Events that lie so close together may share a time. */
	RESOLUTION = MILLISECOND / 10,
};

/* The event log needs every event at once, whatever that costs. */
void pace_start_ring(struct ring *ring)
{
	ring->due_mask = settings.events || settings.live || options_need_profile(&settings) ? 0 : RING_EVENTS - 1;
}

bool pace_stamp(struct pace *pace, struct ring *ring)
{
	uint64_t head = LOAD_RELAXED(&ring->head);

	if (ring_peek(ring).end % RING_EVENTS == 0 || ring_at(ring, head - 1)->size >= URGENT_SIZE)
		return false;
	uint64_t now = process_age();

	if (now - pace->drained_at > RESOLUTION)
		return false;
	pace->stamped = head;
	pace->stamped_at = now;
	return true;
}

static void choose_mask(struct pace *pace, struct ring *ring, uint64_t now)
{
	bool is_single = !ring->due_mask;

	pace->refilled_at = larger(pace->refilled_at, now) + (is_single ? DRAIN_COST : 0);
	ring->due_mask =
		pace->refilled_at - now + (is_single ? 0 : RESUME_THRESHOLD) <= ALLOWANCE ? 0 : STAMP_EVENTS - 1;
}

struct batch_time pace_date_batch(struct pace *pace, struct ring *ring, struct range *batch)
{
	uint64_t now = process_age();

	if (pace->stamped > batch->start && now - pace->stamped_at > RESOLUTION) {
		batch->end = smaller(batch->end, pace->stamped);
		return (struct batch_time){ pace->stamped_at, .is_past = true };
	}
	pace->drained_at = now;
	if (!settings.events)
		choose_mask(pace, ring, now);
	return (struct batch_time){ now };
}
