/*
 * Producers enter blocks in the table and announce them through a ring; consumers take them out again. The pairs'
 * blocks are neighbours, and all race to make the same leaves. Ends with 0 if every block came through whole and in
 * order.
 */
#include "runtime/blocks/table.h"
#include "runtime/record/ring.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { PAIRS = 3, BLOCKS = 60000, SPACING = 512 };

_Atomic uint64_t ring_due_mask = RING_EVENTS - 1;

static struct pair {
	struct ring ring;
	size_t number;
} pairs[PAIRS];

static struct event expected(const struct pair *pair, size_t index)
{
	size_t size = index % 300;

	return (struct event){ 0x7e0000000000 + (index * PAIRS + pair->number) * SPACING, size,
			       (context_id)(index + 64) };
}

static void *produce(void *data)
{
	struct pair *pair = data;

	for (size_t i = 0; i < BLOCKS; i++) {
		struct event event = expected(pair, i);

		table_insert(table_grain(event.address, event.size, 17), event.address, event.size, event.site,
			     BLOCK_MALLOC);
		if (ring_push(&pair->ring, event))
			while (!ring_is_empty(&pair->ring))
				sched_yield();
	}
	return NULL;
}

static void check(const struct event *event, struct event wanted)
{
	struct block block;

	if (event->address != wanted.address || event->size != wanted.size ||
	    !table_take(event->address, BLOCK_MALLOC, &block) || block.size != wanted.size ||
	    block.site != wanted.site) {
		fprintf(stderr, "the block of site %u did not come through\n", wanted.site);
		exit(1);
	}
}

static void *consume(void *data)
{
	struct pair *pair = data;

	for (size_t done = 0; done < BLOCKS; sched_yield()) {
		struct range batch = ring_peek(&pair->ring);

		for (uint64_t position = batch.start; position < batch.end; position++)
			check(ring_at(&pair->ring, position), expected(pair, done++));
		ring_consume(&pair->ring, batch);
	}
	return NULL;
}

static void count(struct block *block, void *left)
{
	(void)block;
	++*(size_t *)left;
}

int main(void)
{
	pthread_t threads[2 * PAIRS];
	size_t left = 0;

	for (size_t i = 0; i < PAIRS; i++)
		pairs[i].number = i;
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		if (pthread_create(&threads[i], NULL, i % 2 ? consume : produce, &pairs[i / 2]) != 0)
			return 1;
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_join(threads[i], NULL);
	table_each(count, &left);
	return left != 0;
}
