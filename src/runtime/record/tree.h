/*
 * Calling-context trees. Each is changed by one thread at a time, so nothing is locked; ids are unique across all of
 * them, and a node's parent and frame never change, so any thread may follow an id that it was given up to the root. A
 * child's id is greater than its parent's.
 *
 * A thread's tree is swept when it has grown large: see collection.h. Its ids stay valid while a block or an event has
 * them. Whoever stores one elsewhere, or shows it, must first pass it through keep_site().
 */
#pragma once

#include "runtime/base/map.h"
#include "runtime/blocks/block.h"
#include "runtime/unwind/frames.h"

enum { CHUNK_NODES = 64, CHUNK_LIMIT = SITE_LIMIT / CHUNK_NODES };

/* How full the id space may be for a new node to be made. Stacks get shorter as it fills, and so need ever fewer. */
enum tree_room {
	ROOM_FOR_WHOLE_STACKS = CHUNK_LIMIT / 2,
	ROOM_FOR_FOLDED_STACKS = CHUNK_LIMIT / 8 * 7,
	ROOM_FOR_CALLERS = CHUNK_LIMIT,
};

struct node {
	context_id parent; /* 0 at a root */
	frame_id frame;    /* 0 in a node that is not in use yet */
	context_id first_child, next_sibling;
};

/*
 * Values of `frame` that are no frames. A pair stands for a Python path, which is its parent, within the native site
 * that its frame has in its low bits; its `first_child` is the plain site for that stack, once there is one.
 */
#define PAIR_FRAME 0x80000000U
#define ACTIVATION_FRAME 0x7fffffffU /* in a Python path: a call of the evaluation loop */

struct chunk {
	struct node nodes[CHUNK_NODES];
	uint64_t unused, marked; /* only its tree's thread touches these */
	_Atomic uint64_t pinned; /* others set bits only under the lock */
	const struct tree *tree;
	struct chunk *next; /* in its tree */
	context_id first;
	uint32_t owner;
};

struct tree {
	uint32_t owner; /* a thread's number */
	context_id first_root;
	struct chunk *top;   /* its newest chunk */
	struct map unlisted; /* by parent and frame: the children that have dropped off their parent's list */
	uint64_t *swept;     /* a bit for each chunk in which a sweep has freed nodes that are still unused; or NULL */
	struct range full;   /* of the numbers of chunks: none of these has such a bit */
	int64_t until_sweep; /* nodes */
};

extern INTERNAL struct chunk *tree_chunks[CHUNK_LIMIT];

/* Ids below this are not this process's own: UNTRACKED_SITE, and all that a forked child inherited. */
extern INTERNAL context_id tree_first_own;

ALWAYS_INLINE struct node *tree_node(context_id id)
{
	return &tree_chunks[id / CHUNK_NODES]->nodes[id % CHUNK_NODES];
}

ALWAYS_INLINE bool tree_is_pinned(context_id id)
{
	return LOAD_RELAXED(&tree_chunks[id / CHUNK_NODES]->pinned) >> id % CHUNK_NODES & 1;
}

ALWAYS_INLINE bool tree_is_pair(context_id site)
{
	return site >= CHUNK_NODES && tree_node(site)->frame & PAIR_FRAME;
}

/* A site without its Python frames, if they are kept apart. */
ALWAYS_INLINE context_id tree_native_site(context_id site)
{
	return tree_is_pair(site) ? tree_node(site)->frame ^ PAIR_FRAME : site;
}

ALWAYS_INLINE bool tree_is_own(context_id site)
{
	return site >= tree_first_own;
}

context_id tree_search(struct tree *tree, context_id parent, frame_id frame, enum tree_room room);

/* Finds or makes a child, or with no parent a root. Gives 0 if there is no room. */
ALWAYS_INLINE context_id tree_child(struct tree *tree, context_id parent, frame_id frame, enum tree_room room)
{
	context_id first = parent ? tree_node(parent)->first_child : 0;

	return first && tree_node(first)->frame == frame ? first : tree_search(tree, parent, frame, room);
}

/* A new child that tree_child() never finds. 0 if there is no room. */
context_id tree_add_unlisted(struct tree *tree, context_id parent, frame_id frame, enum tree_room room);

/*
 * A new site with the same stack as another, but counted separately and never found by tree_child(). 0 if there is no
 * room.
 */
context_id tree_clone(struct tree *tree, context_id site);

/* For a node of the caller's own tree, or under the lock: no sweep will free it. */
void tree_pin(context_id id);

/* Hold the lock from the first mark to the sweep. Any number below SITE_LIMIT may be marked. */
ALWAYS_INLINE void tree_mark(const struct tree *tree, context_id id)
{
	struct chunk *chunk = tree_chunks[id / CHUNK_NODES];

	if (chunk && chunk->tree == tree)
		chunk->marked |= 1UL << id % CHUNK_NODES;
}

/* Frees the nodes that are neither marked nor pinned, nor lead to one that is. Returns how many are left. */
size_t tree_sweep(struct tree *tree);

/* Ids run from CHUNK_NODES to below this. */
context_id tree_end(void);
uint32_t tree_owner(context_id id);

/* The frame that called the allocation function. */
struct trace_frame tree_caller_of(context_id site);
/* False where sampling skipped the site's blocks. */
bool tree_is_sampled(context_id site);

void tree_restart_in_child(void);
