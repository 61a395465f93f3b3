#include "runtime/record/keep.h"

#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/unwind/python/python.h"
#include "runtime/unwind/walk.h"

enum { MOST_FRAMES = WALK_LIMIT + PYTHON_FRAME_LIMIT + 2 };

bool keep_is_for_all;

/* All guarded by the lock. The thread that owns a pair may be running, so its plain site goes into another tree. */
static struct map trees_by_owner, loops;
static frame_id frames[MOST_FRAMES] BULKY;

void keep_note_loop(frame_id frame)
{
	lock_acquire();
	map_put(&loops, frame, 1);
	lock_release();
}

bool keep_is_loop(frame_id frame)
{
	return map_get(&loops, frame);
}

/* 0 if there is none, or the stack is cut. */
static context_id outermost_loop(context_id site)
{
	context_id loop = 0;

	for (; site; site = tree_node(site)->parent) {
		if (tree_node(site)->frame == OMITTED_FRAME)
			return 0;
		loop = map_get(&loops, tree_node(site)->frame) ? site : loop;
	}
	return loop;
}

/*
 * Stores the frames innermost first: those of each activation in place of the loop that runs them. Before 3.12, a
 * generator that passes on an exception looks like an activation but has no loop, so the last loop takes all the rest.
 */
static size_t interleave(context_id pair)
{
	context_id path = tree_node(pair)->parent, last = outermost_loop(tree_native_site(pair));
	size_t count = 0, scripted = 0;

	for (context_id id = tree_native_site(pair); id && count <= WALK_LIMIT + scripted + 1;
	     id = tree_node(id)->parent) {
		size_t before = count;

		if (path && map_get(&loops, tree_node(id)->frame)) {
			for (bool is_done = false; path && !is_done; path = tree_node(path)->parent) {
				if (tree_node(path)->frame == ACTIVATION_FRAME)
					is_done = id != last;
				else if (scripted < PYTHON_FRAME_LIMIT && ++scripted)
					frames[count++] = tree_node(path)->frame;
			}
		}
		if (count == before)
			frames[count++] = tree_node(id)->frame;
	}
	return count;
}

static struct tree *tree_for(context_id pair)
{
	uint32_t owner = tree_is_own(pair) ? tree_owner(pair) : 0;
	struct tree *tree = (struct tree *)map_get(&trees_by_owner, owner + 1UL);

	if (!tree && (tree = memory_keep(sizeof *tree))) {
		tree->owner = owner;
		map_put(&trees_by_owner, owner + 1UL, (uintptr_t)tree);
	}
	return tree;
}

/* Without room, the stack goes without its Python frames. */
static context_id place(context_id pair)
{
	struct tree *tree = tree_for(pair);
	context_id node = 0;

	for (size_t count = tree ? interleave(pair) : 0;
	     count-- && (node = tree_child(tree, node, frames[count], ROOM_FOR_FOLDED_STACKS));)
		;
	node = node ? node : tree_native_site(pair);
	tree_pin(node);
	return node;
}

/* A pair's plain site is stored with release, and read with acquire, so that the pair's own thread needs no lock. */
context_id keep_site(context_id site)
{
	if (site < CHUNK_NODES)
		return site;
	_Atomic context_id *plain = (_Atomic context_id *)&tree_node(site)->first_child;
	context_id kept = tree_is_pair(site) ? LOAD_ACQUIRE(plain) : keep_is_for_all || tree_is_pinned(site) ? site : 0;

	if (kept)
		return kept;
	lock_acquire();
	/* Another thread's event may have grown stale while it was being read. */
	if (!tree_node(site)->frame)
		kept = UNTRACKED_SITE;
	else if (tree_is_pair(site))
		STORE_RELEASE(plain, kept = place(site));
	else
		tree_pin(kept = site);
	lock_release();
	return kept;
}

void keep_restart_in_child(void)
{
	map_free(&trees_by_owner);
}
