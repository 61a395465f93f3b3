#include "runtime/scan/queue.h"

bool queue_extend(struct queue *queue)
{
	struct queue_segment *segment = queue->spare ? queue->spare : memory_map(sizeof *segment);

	if (!segment)
		return false;
	queue->spare = segment->next;
	segment->next = NULL;
	segment->taken = segment->added = 0;
	*(queue->back ? &queue->back->next : &queue->front) = segment;
	queue->back = segment;
	return true;
}

/* Called when the front segment is used up. */
bool queue_advance(struct queue *queue)
{
	struct queue_segment *used = queue->front;

	if (!used)
		return false;
	if (!used->next) {
		used->taken = used->added = 0;
		return false;
	}
	queue->front = used->next;
	used->next = queue->spare;
	queue->spare = used;
	return true;
}

static void free_segments(struct queue_segment *segment)
{
	while (segment) {
		struct queue_segment *next = segment->next;

		memory_unmap(segment, sizeof *segment);
		segment = next;
	}
}

void queue_free(struct queue *queue)
{
	free_segments(queue->front);
	free_segments(queue->spare);
	*queue = (struct queue){ 0 };
}
