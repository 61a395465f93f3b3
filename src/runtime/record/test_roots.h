/*
 * While a test case runs, stacks grow from roots of its own in each thread's tree. So every site tells its test, for
 * blocks, resources, errors and crashes alike, at no cost to an allocation. Call these inside a section.
 */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/record/thread.h"

struct test_root {
	context_id node;
	const struct test_case *test;
};

context_id test_roots_find(struct thread *self, frame_id frame, enum tree_room room);

/* As tree_child() in the thread's tree. */
ALWAYS_INLINE context_id test_roots_child(struct thread *self, context_id parent, frame_id frame, enum tree_room room)
{
	return likely(parent || !self->test) ? tree_child(&self->tree, parent, frame, room)
					     : test_roots_find(self, frame, room);
}

/* Of struct test_root. Needs the lock, or the world stopped. */
const struct vector *test_roots_list(void);
