/*
 * Calling-context trees. Each is changed by one thread at a time, so nothing is locked; ids are unique across all of
 * them, and a node's parent and frame never change, so any thread may follow an id that it was given up to the root.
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

struct tree {
	uint32_t owner; /* a thread's number */
	context_id first_root;
	context_id next_id;  /* a multiple of CHUNK_NODES when a new chunk is needed */
	struct map unlisted; /* by parent and frame: the children that have dropped off their parent's list */
};

extern INTERNAL struct node *tree_chunks[CHUNK_LIMIT];

/* Ids below this are not this process's own: UNTRACKED_SITE, and all that a forked child inherited. */
extern INTERNAL context_id tree_first_own;

ALWAYS_INLINE struct node *tree_node(context_id id)
{
	return &tree_chunks[id / CHUNK_NODES][id % CHUNK_NODES];
}

ALWAYS_INLINE bool tree_is_own(context_id site)
{
	return site >= tree_first_own;
}

/* Finds or makes a child, or with no parent a root. Gives 0 if there is no room. */
context_id tree_child(struct tree *tree, context_id parent, frame_id frame, enum tree_room room);

/*
 * A new site with the same stack as another, but counted separately and never found by tree_child(). 0 if there is no
 * room.
 */
context_id tree_clone(struct tree *tree, context_id site);

/* Ids run from CHUNK_NODES to below this. */
context_id tree_end(void);
uint32_t tree_owner(context_id id);

/* The frame that called the allocation function. */
struct trace_frame tree_caller_of(context_id site);
/* False where sampling skipped the site's blocks. */
bool tree_is_sampled(context_id site);

void tree_restart_in_child(void);
