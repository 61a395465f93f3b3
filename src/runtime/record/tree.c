#include "runtime/record/tree.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/memory.h"

/* A node lists only the children that were used last, so that a search takes constant time. */
enum { LISTED_CHILDREN = 8 };

struct node *tree_chunks[CHUNK_LIMIT] BULKY;
context_id tree_first_own = CHUNK_NODES;

/* Written under the lock. The first chunk's ids are reserved. */
static _Atomic uint32_t chunk_count = 1;
static uint32_t chunk_owners[CHUNK_LIMIT] BULKY;

static bool add_chunk(struct tree *tree)
{
	lock_acquire();
	uint32_t index = LOAD_RELAXED(&chunk_count);
	struct node *chunk = index < CHUNK_LIMIT ? memory_keep(CHUNK_NODES * sizeof *chunk) : NULL;

	if (chunk) {
		tree_chunks[index] = chunk;
		chunk_owners[index] = tree->owner;
		tree->next_id = index * CHUNK_NODES;
		STORE_RELEASE(&chunk_count, index + 1);
	}
	lock_release();
	return chunk;
}

static uint64_t key_of(context_id parent, frame_id frame)
{
	return (uint64_t)parent << 32 | frame;
}

static context_id add_node(struct tree *tree, context_id parent, frame_id frame, enum tree_room room)
{
	if ((room != ROOM_FOR_CALLERS && LOAD_RELAXED(&chunk_count) >= room) ||
	    (tree->next_id % CHUNK_NODES == 0 && !add_chunk(tree)))
		return 0;
	*tree_node(tree->next_id) = (struct node){ parent, frame };
	return tree->next_id++;
}

/* For a parent whose list is full and lacks the child. The list's `last` entry moves to the map to make room. */
static NOINLINE context_id child_beyond_list(struct tree *tree, context_id parent, frame_id frame, enum tree_room room,
					     context_id *last)
{
	context_id id = (context_id)map_get(&tree->unlisted, key_of(parent, frame));

	id = id ? id : add_node(tree, parent, frame, room);
	if (id) {
		map_put(&tree->unlisted, key_of(parent, tree_node(*last)->frame), *last);
		*last = 0;
	}
	return id;
}

context_id tree_child(struct tree *tree, context_id parent, frame_id frame, enum tree_room room)
{
	ASSERT_IN_SECTION();
	context_id *first = parent ? &tree_node(parent)->first_child : &tree->first_root, *link = first, id;

	/* The child that is found moves to the front: most nodes have few children, and few of those are hot. */
	for (unsigned seen = 1;; seen++) {
		if (!(id = *link)) {
			id = add_node(tree, parent, frame, room);
			break;
		}
		struct node *node = tree_node(id);

		if (node->frame == frame) {
			if (link == first)
				return id;
			*link = node->next_sibling;
			break;
		}
		if (unlikely(seen == LISTED_CHILDREN)) {
			id = child_beyond_list(tree, parent, frame, room, link);
			break;
		}
		link = &node->next_sibling;
	}
	if (id) {
		tree_node(id)->next_sibling = *first;
		*first = id;
	}
	return id;
}

context_id tree_clone(struct tree *tree, context_id site)
{
	return add_node(tree, tree_node(site)->parent, tree_node(site)->frame, ROOM_FOR_FOLDED_STACKS);
}

context_id tree_end(void)
{
	return LOAD_ACQUIRE(&chunk_count) * CHUNK_NODES;
}

uint32_t tree_owner(context_id id)
{
	return chunk_owners[id / CHUNK_NODES];
}

struct trace_frame tree_caller_of(context_id site)
{
	context_id parent = site >= CHUNK_NODES ? tree_node(site)->parent : 0;

	return frames_describe(parent ? tree_node(parent)->frame : OMITTED_FRAME);
}

bool tree_is_sampled(context_id site)
{
	context_id caller = tree_node(site)->parent, outer = caller ? tree_node(caller)->parent : 0;

	return !outer || tree_node(outer)->frame != UNSAMPLED_FRAME;
}

void tree_restart_in_child(void)
{
	tree_first_own = tree_end();
}
