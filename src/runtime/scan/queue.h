/*
 * The blocks that wait to be scanned, first in, first out, so that paths from the roots are the shortest. Its memory
 * follows its length. All zeros is an empty queue.
 */
#pragma once

#include "runtime/scan/retention.h"

struct queued_block {
	uintptr_t address;
	uint32_t size; /* UINT32_MAX if larger: then the table knows */
	retention_id node;
};

enum { SEGMENT_BLOCKS = 4095 };

struct queue_segment {
	struct queue_segment *next;
	uint32_t taken, added;
	struct queued_block blocks[SEGMENT_BLOCKS];
};

struct queue {
	struct queue_segment *front, *back, *spare;
};

bool queue_extend(struct queue *queue);
bool queue_advance(struct queue *queue);
void queue_free(struct queue *queue);

ALWAYS_INLINE void queue_add(struct queue *queue, struct queued_block block)
{
	if (likely(queue->back && queue->back->added < SEGMENT_BLOCKS) || queue_extend(queue))
		queue->back->blocks[queue->back->added++] = block;
}

ALWAYS_INLINE bool queue_take(struct queue *queue, struct queued_block *block)
{
	enum { LOOK_AHEAD = 8 };

	if (unlikely(!queue->front || queue->front->taken == queue->front->added) && !queue_advance(queue))
		return false;
	struct queue_segment *front = queue->front;

	if (front->taken + LOOK_AHEAD < front->added)
		__builtin_prefetch((const void *)front->blocks[front->taken + LOOK_AHEAD].address);
	*block = front->blocks[front->taken++];
	return true;
}
