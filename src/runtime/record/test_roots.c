#include "runtime/record/test_roots.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"

/* Tests that share their stacks now have a copy each. That must not use up the room that whole stacks need. */
enum { ROOM_FOR_TESTS = ROOM_FOR_WHOLE_STACKS / 2 * CHUNK_NODES };

/* Guarded by the lock. A forked child keeps those of its parent, as it does their nodes. */
static struct vector list;

static context_id add_root(struct thread *self, frame_id frame, enum tree_room room)
{
	if (tree_end() >= ROOM_FOR_TESTS) {
		process_add_notice("the tests have more than a million calling contexts; later tests are not named");
		return 0;
	}
	context_id node = tree_add_unlisted(&self->tree, 0, frame, room);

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

	if (!node && (node = add_root(self, frame, room)))
		map_put(&self->test_roots, key, node);
	return node ? node : tree_child(&self->tree, 0, frame, room);
}

const struct vector *test_roots_list(void)
{
	return &list;
}
