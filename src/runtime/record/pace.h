/*
 * When a thread drains its ring, and what time its events are given, while there is a profile.
 *
 * Events carry no time, and a quiet thread may take hours to fill its ring. So each is drained as it happens, for as
 * long as they are few enough for that to cost nothing. A busier thread only reads the clock after every STAMP_EVENTS.
 * If it then falls silent, the events up to its last reading keep that time, and fewer than STAMP_EVENTS are late.
 */
#pragma once

#include "runtime/record/ring.h"

enum { STAMP_EVENTS = 16 };

/* An event of this size is drained at once. */
enum { URGENT_SIZE = 16 << 10 };

/* Whoever drains the ring writes it. Times are those of process_age(). */
struct pace {
	uint64_t drained_at;
	uint64_t stamped, stamped_at; /* the ring's head at the last reading of the clock, and that reading */
	uint64_t refilled_at;         /* when the thread will have all its single drains to spend again */
};

struct batch_time {
	uint64_t time;
	bool is_past; /* other threads may have drained later events already */
};

/* Sets when a new ring is first due. */
void pace_start_ring(struct ring *ring);

bool pace_stamp(struct pace *pace, struct ring *ring);

/* For a ring that is due: whether its events may wait for more. */
ALWAYS_INLINE bool pace_may_wait(struct pace *pace, struct ring *ring)
{
	return ring->due_mask == STAMP_EVENTS - 1 && pace_stamp(pace, ring);
}

/* Call before a batch is counted. It cuts the batch short if only its first part has the time that is returned. */
struct batch_time pace_date_batch(struct pace *pace, struct ring *ring, struct range *batch);
