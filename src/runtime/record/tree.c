#include "runtime/record/tree.h"

#include "runtime/os/lock.h"
#include "runtime/os/memory.h"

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

context_id tree_child(struct tree *tree, context_id parent, frame_id frame, enum tree_room room)
{
	context_id *first = parent ? &tree_node(parent)->first_child : &tree->first_root;

	/* The child that is found moves to the front: most nodes have few children, and few of those are hot. */
	for (context_id *link = first, id; (id = *link);) {
		struct node *node = tree_node(id);

		if (node->frame != frame) {
			link = &node->next_sibling;
			continue;
		}
		if (link != first) {
			*link = node->next_sibling;
			node->next_sibling = *first;
			*first = id;
		}
		return id;
	}
	if ((room != ROOM_FOR_CALLERS && LOAD_RELAXED(&chunk_count) >= room) ||
	    (tree->next_id % CHUNK_NODES == 0 && !add_chunk(tree)))
		return 0;
	*tree_node(tree->next_id) = (struct node){ parent, frame, 0, *first };
	return *first = tree->next_id++;
}

context_id tree_twin(struct tree *tree, context_id site)
{
	if (LOAD_RELAXED(&chunk_count) >= ROOM_FOR_FOLDED_STACKS ||
	    (tree->next_id % CHUNK_NODES == 0 && !add_chunk(tree)))
		return 0;
	*tree_node(tree->next_id) = (struct node){ tree_node(site)->parent, tree_node(site)->frame };
	return tree->next_id++;
}

context_id tree_end(void)
{
	return LOAD_ACQUIRE(&chunk_count) * CHUNK_NODES;
}

uint32_t tree_owner(context_id id)
{
	return chunk_owners[id / CHUNK_NODES];
}

enum heap_function tree_function_of(context_id site)
{
	return tree_node(site)->frame - FUNCTION_FRAMES;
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
