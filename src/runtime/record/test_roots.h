/*
 * While a test case runs, stacks grow from roots of its own in each thread's tree. So every site tells its test, for
 * blocks, resources, errors and crashes alike, at no cost to an allocation. Call these inside a section.
 *
 * Where no tree is swept, a copy of every stack for every test would soon fill the trees. There the tests share their
 * stacks up to the innermost frame, and a test's own copy of that node stands for its root.
 */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/record/keep.h"
#include "runtime/record/thread.h"

struct test_root {
	context_id node;
	const struct test_case *test;
};

context_id test_roots_find(struct thread *self, frame_id frame, enum tree_room room);
context_id test_roots_copy(struct thread *self, context_id node);

/* As tree_child() in the thread's tree. */
ALWAYS_INLINE context_id test_roots_child(struct thread *self, context_id parent, frame_id frame, enum tree_room room)
{
	return likely(parent || !self->test) || keep_is_for_all ? tree_child(&self->tree, parent, frame, room)
								: test_roots_find(self, frame, room);
}

/* Pass the node of a stack's innermost frame through this, before the heap function is added. It may be 0. */
ALWAYS_INLINE context_id test_roots_end(struct thread *self, context_id node)
{
	return unlikely(self->test) && keep_is_for_all && node ? test_roots_copy(self, node) : node;
}

/* Of struct test_root. Needs the lock, or the world stopped. */
const struct vector *test_roots_list(void);
