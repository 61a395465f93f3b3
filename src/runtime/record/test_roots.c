#include "runtime/record/test_roots.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"

/* Each test has its own copy of what it shares with others. That must not use up the room that whole stacks need. */
enum { ROOM_FOR_TESTS = ROOM_FOR_WHOLE_STACKS / 2 * CHUNK_NODES, MOST_COPIES = ROOM_FOR_TESTS / 2 };

/* A thread's map has roots by test and frame, and copies by this bit, test and node. */
#define KEY_OF_COPY (1UL << 63)

/* Guarded by the lock. A forked child keeps those of its parent, as it does their nodes. */
static struct vector list;

static _Atomic unsigned copies;

static context_id add_root(struct thread *self, context_id parent, frame_id frame, enum tree_room room)
{
	if (keep_is_for_all ? LOAD_RELAXED(&copies) >= MOST_COPIES : tree_end() >= ROOM_FOR_TESTS) {
		process_add_notice("the tests have too many calling contexts; later tests are not named");
		return 0;
	}
	context_id node = tree_add_unlisted(&self->tree, parent, frame, room);

	lock_acquire();
	struct test_root *root = node ? VECTOR_PUSH(&list, struct test_root) : NULL;

	if (root)
		*root = (struct test_root){ node, self->test };
	lock_release();
	tree_pin(node);
	return node;
}

context_id test_roots_find(struct thread *self, frame_id frame, enum tree_room room)
{
	uint64_t key = (uint64_t)self->test->id << 32 | frame;
	context_id node = (context_id)map_get(&self->test_roots, key);

	if (!node && (node = add_root(self, 0, frame, room)))
		map_put(&self->test_roots, key, node);
	return node ? node : tree_child(&self->tree, 0, frame, room);
}

context_id test_roots_copy(struct thread *self, context_id node)
{
	uint64_t key = KEY_OF_COPY | (uint64_t)self->test->id << 32 | node;
	context_id copy = (context_id)map_get(&self->test_roots, key);

	if (!copy && (copy = add_root(self, tree_node(node)->parent, tree_node(node)->frame, ROOM_FOR_CALLERS))) {
		map_put(&self->test_roots, key, copy);
		atomic_fetch_add_explicit(&copies, 1, memory_order_relaxed);
	}
	return copy ? copy : node;
}

const struct vector *test_roots_list(void)
{
	return &list;
}
