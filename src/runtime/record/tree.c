#include "runtime/record/tree.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/memory.h"

/* A node lists only the children that were used last, so that a search takes constant time. */
enum { LISTED_CHILDREN = 8 };

enum { SWEPT_WORDS = CHUNK_LIMIT / 64 };

struct chunk *tree_chunks[CHUNK_LIMIT] BULKY;
context_id tree_first_own = CHUNK_NODES;

/* Written under the lock. The first chunk's ids are reserved. */
static _Atomic uint32_t chunk_count = 1;

static NOINLINE struct chunk *add_chunk(struct tree *tree)
{
	lock_acquire();
	uint32_t index = LOAD_RELAXED(&chunk_count);
	struct chunk *chunk = index < CHUNK_LIMIT ? memory_keep(sizeof *chunk) : NULL;

	if (chunk) {
		chunk->unused = UINT64_MAX;
		chunk->next = tree->top;
		chunk->first = index * CHUNK_NODES;
		chunk->owner = tree->owner;
		chunk->tree = tree;
		tree_chunks[index] = chunk;
		STORE_RELEASE(&chunk_count, index + 1);
		tree->top = chunk;
	}
	lock_release();
	return chunk;
}

/* The first chunk from this one on in which a sweep has left room, or NULL. */
static struct chunk *first_swept(struct tree *tree, size_t from)
{
	size_t index = range_holds(tree->full, from) ? tree->full.end : from, end = tree->top->first / CHUNK_NODES + 1;

	while (index < end && !(tree->swept[index / 64] >> index % 64))
		index = align_up(index + 1, 64);
	index = index < end ? index + (size_t)__builtin_ctzl(tree->swept[index / 64] >> index % 64) : end;
	tree->full = (struct range){ range_holds(tree->full, from) ? tree->full.start : from, index };
	return index < end ? tree_chunks[index] : NULL;
}

/* For an id above `least`, where its own chunk has none. NULL if there is no room. */
static NOINLINE struct chunk *chunk_above(struct tree *tree, context_id least, enum tree_room room)
{
	struct chunk *chunk = tree->swept ? first_swept(tree, least / CHUNK_NODES + 1) : NULL;

	if (chunk || (room != ROOM_FOR_CALLERS && LOAD_RELAXED(&chunk_count) >= room))
		return chunk;
	return tree->top && tree->top->unused && tree->top->first > least ? tree->top : add_chunk(tree);
}

/* The lowest unused id above `least`, or 0. */
ALWAYS_INLINE context_id take_id(struct tree *tree, context_id least, enum tree_room room)
{
	struct chunk *chunk = tree_chunks[least / CHUNK_NODES];
	uint64_t unused = chunk && chunk->tree == tree ? chunk->unused & ~1UL << least % CHUNK_NODES : 0;

	if (!unused && !(chunk = chunk_above(tree, least, room)))
		return 0;
	unused = unused ? unused : chunk->unused;
	if (!(chunk->unused ^= unused & -unused) && tree->swept)
		tree->swept[chunk->first / CHUNK_NODES / 64] &= ~(1UL << chunk->first / CHUNK_NODES % 64);
	return chunk->first + (context_id)__builtin_ctzl(unused);
}

static uint64_t key_of(context_id parent, frame_id frame)
{
	return (uint64_t)parent << 32 | frame;
}

ALWAYS_INLINE context_id add_node(struct tree *tree, context_id parent, frame_id frame, enum tree_room room)
{
	context_id id =
		take_id(tree, frame & PAIR_FRAME ? (context_id)larger(parent, frame ^ PAIR_FRAME) : parent, room);

	if (id)
		*tree_node(id) = (struct node){ parent, frame };
	tree->until_sweep--;
	return id;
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

context_id tree_search(struct tree *tree, context_id parent, frame_id frame, enum tree_room room)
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

/* Such a node is its own sibling. */
context_id tree_add_unlisted(struct tree *tree, context_id parent, frame_id frame, enum tree_room room)
{
	context_id id = add_node(tree, parent, frame, room);

	if (id)
		tree_node(id)->next_sibling = id;
	return id;
}

context_id tree_clone(struct tree *tree, context_id site)
{
	context_id id =
		tree_add_unlisted(tree, tree_node(site)->parent, tree_node(site)->frame, ROOM_FOR_FOLDED_STACKS);

	tree_pin(id);
	return id;
}

void tree_pin(context_id id)
{
	struct chunk *chunk = tree_chunks[id / CHUNK_NODES];

	if (chunk && !(LOAD_RELAXED(&chunk->pinned) >> id % CHUNK_NODES & 1))
		atomic_fetch_or_explicit(&chunk->pinned, 1UL << id % CHUNK_NODES, memory_order_relaxed);
}

/* Parents, and the sites of pairs, have lower ids. So one pass from the newest chunk to the oldest finds them all. */
static void mark_ancestors(struct tree *tree, struct chunk *chunk)
{
	chunk->marked = (chunk->marked | LOAD_RELAXED(&chunk->pinned)) & ~chunk->unused;
	for (uint64_t left = chunk->marked; left;) {
		unsigned index = 63 - (unsigned)__builtin_clzl(left);
		const struct node *node = &chunk->nodes[index];

		tree_mark(tree, node->parent);
		if (node->frame & PAIR_FRAME)
			tree_mark(tree, node->frame ^ PAIR_FRAME);
		left = chunk->marked & ((1UL << index) - 1);
	}
}

static bool is_marked(context_id id)
{
	return tree_chunks[id / CHUNK_NODES]->marked >> id % CHUNK_NODES & 1;
}

/*
 * A list that has become shorter no longer leads to the children in the map. Such a child gets a double when it is next
 * wanted, which the reports merge like those of different threads.
 */
static void unlist(struct tree *tree, context_id id)
{
	context_id parent = tree_node(id)->parent;

	if (parent && !is_marked(parent))
		return;
	for (context_id *link = parent ? &tree_node(parent)->first_child : &tree->first_root; *link;
	     link = &tree_node(*link)->next_sibling) {
		if (*link == id) {
			*link = tree_node(id)->next_sibling;
			return;
		}
	}
}

static void sweep_unlisted(struct tree *tree)
{
	struct map former = tree->unlisted;

	tree->unlisted = (struct map){ 0 };
	for (size_t i = 0; former.entries && i <= former.mask; i++)
		if (former.entries[i].key && is_marked((context_id)former.entries[i].value))
			map_put(&tree->unlisted, former.entries[i].key, former.entries[i].value);
	map_free(&former);
}

size_t tree_sweep(struct tree *tree)
{
	ASSERT_LOCKED();
	size_t left = 0;

	for (struct chunk *chunk = tree->top; chunk; chunk = chunk->next)
		mark_ancestors(tree, chunk);
	sweep_unlisted(tree);
	tree->swept = tree->swept ? tree->swept : memory_map(SWEPT_WORDS * sizeof *tree->swept);
	tree->full = (struct range){ 0 };
	/* A parent comes after its children, and so still has its mark then. */
	for (struct chunk *chunk = tree->top; chunk; chunk = chunk->next) {
		for (uint64_t freed = ~(chunk->marked | chunk->unused); freed; freed &= freed - 1) {
			context_id id = chunk->first + (context_id)__builtin_ctzl(freed);

			if (tree_node(id)->next_sibling != id)
				unlist(tree, id);
			tree_node(id)->frame = 0;
		}
		left += count_bits(chunk->marked);
		chunk->unused = ~chunk->marked;
		chunk->marked = 0;
		if (chunk->unused && tree->swept)
			tree->swept[chunk->first / CHUNK_NODES / 64] |= 1UL << chunk->first / CHUNK_NODES % 64;
	}
	return left;
}

context_id tree_end(void)
{
	return LOAD_ACQUIRE(&chunk_count) * CHUNK_NODES;
}

uint32_t tree_owner(context_id id)
{
	return tree_chunks[id / CHUNK_NODES]->owner;
}

struct trace_frame tree_caller_of(context_id site)
{
	context_id parent = site >= CHUNK_NODES ? tree_node(tree_native_site(site))->parent : 0;

	return frames_describe(parent ? tree_node(parent)->frame : OMITTED_FRAME);
}

bool tree_is_sampled(context_id site)
{
	context_id caller = tree_node(tree_native_site(site))->parent, outer = caller ? tree_node(caller)->parent : 0;

	return !outer || tree_node(outer)->frame != UNSAMPLED_FRAME;
}

void tree_restart_in_child(void)
{
	tree_first_own = tree_end();
}
