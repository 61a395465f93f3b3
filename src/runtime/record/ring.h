/*
 * A thread's events: a lock-free ring with one producer and one consumer at a time. The producer drains it itself when
 * it is full, so nothing is dropped. Drained events stay until they are overwritten, as a flight recorder.
 */
#pragma once

#include "runtime/record/block_table.h"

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
	struct event events[RING_EVENTS];
};

ALWAYS_INLINE struct event *ring_at(struct ring *ring, uint64_t position)
{
	return &ring->events[position % RING_EVENTS];
}

/* Returns whether the ring is full now; then it must be drained before the next push. */
ALWAYS_INLINE bool ring_push(struct ring *ring, struct event event)
{
	uint64_t head = LOAD_RELAXED(&ring->head);

	*ring_at(ring, head) = event;
	STORE_RELEASE(&ring->head, head + 1);
	return head + 1 - LOAD_ACQUIRE(&ring->tail) == RING_EVENTS;
}

/* The positions of the events that wait. */
ALWAYS_INLINE struct range ring_peek(struct ring *ring)
{
	return (struct range){ LOAD_RELAXED(&ring->tail), LOAD_ACQUIRE(&ring->head) };
}

ALWAYS_INLINE void ring_consume(struct ring *ring, struct range batch)
{
	STORE_RELEASE(&ring->tail, batch.end);
}
