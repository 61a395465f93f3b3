/*
 * A thread's events: a lock-free ring with one producer and one consumer at a time. The producer drains it itself after
 * each lap, so nothing is dropped. Drained events stay until they are overwritten, as a flight recorder.
 */
#pragma once

#include "runtime/blocks/block.h"

enum { RING_EVENTS = 128 };

enum event_kind { EVENT_ALLOCATION, EVENT_FREE };

struct event {
	uintptr_t address;
	size_t size;
	context_id site;
	enum event_kind kind;
	uintptr_t call; /* for a free: predictor_call() of its caller and function */
};

struct ring {
	_Atomic uint64_t head; /* the release that advances it publishes the event */
	_Atomic uint64_t tail; /* the release that advances it hands the slots back */
	uint64_t due_mask;     /* it is due when its head has none of these bits: see pace.h */
	struct event events[RING_EVENTS];
};

ALWAYS_INLINE struct event *ring_at(struct ring *ring, uint64_t position)
{
	return &ring->events[position % RING_EVENTS];
}

/* Returns whether it is due to be drained; at the end of a lap, ring_is_empty() must hold before the next push. */
ALWAYS_INLINE bool ring_push(struct ring *ring, struct event event)
{
	uint64_t head = LOAD_RELAXED(&ring->head);

	struct event *place = ring_at(ring, head);

	place->address = event.address;
	place->size = event.size;
	place->site = event.site;
	place->kind = event.kind;
	if (event.kind == EVENT_FREE)
		place->call = event.call;
	STORE_RELEASE(&ring->head, head + 1);
	return !((head + 1) & ring->due_mask);
}

ALWAYS_INLINE bool ring_is_empty(struct ring *ring)
{
	return LOAD_ACQUIRE(&ring->tail) == LOAD_RELAXED(&ring->head);
}

/* The positions of the events that wait, up to the end of their lap. */
ALWAYS_INLINE struct range ring_peek(struct ring *ring)
{
	uint64_t tail = LOAD_RELAXED(&ring->tail);

	return (struct range){ tail, smaller(LOAD_ACQUIRE(&ring->head), align_up(tail + 1, RING_EVENTS)) };
}

ALWAYS_INLINE void ring_consume(struct ring *ring, struct range batch)
{
	STORE_RELEASE(&ring->tail, batch.end);
}
