#include "runtime/record/interleave.h"

#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/record/context.h"
#include "runtime/record/keep.h"
#include "runtime/record/pause.h"

#include <string.h>

/* The cache is emptied at this size: code that is compiled again and again has ever new addresses. */
enum { CACHE_LIMIT = 1 << 16 };
#define IS_KNOWN (1UL << 32)
#define IS_IN_DOUBT (1UL << 33)

/*
 * Other code can come to lie at the same address only by an allocation, at which the path is read again. But CPython's
 * own allocator is not seen, and a sampled or paused allocation reads no path.
 */
static NOINLINE uint64_t learn_frame(struct interleaver *self, const struct python_step *step)
{
	struct block block;
	bool is_seen = modules_at(step->code) || (blocks_find(step->code, &block) && block.state & BLOCK_LIVE);
	uint64_t known = python_frame_id(step) | IS_KNOWN | (is_seen && !settings.sample ? 0 : IS_IN_DOUBT);

	if (self->frames.count >= CACHE_LIMIT)
		map_free(&self->frames);
	map_put(&self->frames, step->digest | 1, known);
	return known;
}

/* Gives the node of the innermost step: 0 if there is none, or no room. */
static context_id place_path(struct thread *self)
{
	struct python_path *path = &self->python.path;
	struct python_step *step = path->steps + path->shared;
	context_id node = path->shared ? step[-1].context : 0;
	bool is_in_doubt = (path->shared && step[-1].is_in_doubt) || LOAD_RELAXED(&pause_is_in_use), has_room = true;

	for (; has_room && step < path->steps + path->depth; step++) {
		uint64_t known = step->code ? map_get(&self->python.frames, step->digest | 1) : IS_KNOWN;

		known = likely(known) ? known : learn_frame(&self->python, step);
		if (step->is_activation)
			has_room = (node = tree_child(&self->tree, node, ACTIVATION_FRAME, ROOM_FOR_WHOLE_STACKS));
		if (has_room && (frame_id)known)
			has_room = (node = tree_child(&self->tree, node, (frame_id)known, ROOM_FOR_WHOLE_STACKS));
		step->context = node;
		step->is_in_doubt = is_in_doubt |= step->is_in_doubt || known & IS_IN_DOUBT;
	}
	path->depth = has_room ? path->depth : 0;
	return node;
}

/* A native frame that holds an anchor is a call of the evaluation loop, wherever it turns up. */
static NOINLINE void note_loops(struct thread *self, struct caller caller)
{
	const struct walk *walk = &self->walk;
	uintptr_t *anchors = self->python.path.fresh;
	size_t count = python_read_anchors(anchors, PYTHON_FRAME_LIMIT), next = 0;

	context_walk(self, caller);
	for (uint32_t i = walk->depth - 1; i && next < count; i--) {
		struct range extent = { walk->steps[i].sp, walk->steps[i - 1].sp };
		frame_id frame = walk->steps[i].frame,
			 *noted = &self->python.loops[frame % COUNT_OF(self->python.loops)];

		if (range_holds(extent, anchors[next]) && frame && *noted != frame)
			keep_note_loop(*noted = frame);
		while (next < count && range_holds(extent, anchors[next]))
			next++;
	}
}

/* A pair that drops out of the cache only gets a double, and the sweep bounds those. Without it they are looked up. */
static NOINLINE context_id make_pair(struct thread *self, context_id path, context_id site, struct caller caller)
{
	struct interleaver *own = &self->python;

	if (!own->examined && !(own->examined = memory_map(SITE_LIMIT / 8)))
		return 0;
	if (!(own->examined[site / 64] >> site % 64 & 1)) {
		own->examined[site / 64] |= 1UL << site % 64;
		note_loops(self, caller);
	}
	if (keep_is_for_all || LOAD_RELAXED(&labels_are_in_use))
		return tree_child(&self->tree, path, PAIR_FRAME | site, ROOM_FOR_WHOLE_STACKS);
	return tree_add_unlisted(&self->tree, path, PAIR_FRAME | site, ROOM_FOR_WHOLE_STACKS);
}

context_id interleave_python(struct thread *self, context_id site, struct caller caller)
{
	python_read_path(&self->python.path);
	context_id path = place_path(self);
	struct recent_pair *recent =
		&self->python.recent[(hash_word((uint64_t)path << 24 | site) >> 40) % RECENT_PAIRS];

	if (path && (recent->path != path || recent->site != site))
		*recent = (struct recent_pair){ path, site, make_pair(self, path, site, caller) };
	return path && recent->pair ? recent->pair : site;
}

void interleave_forget(struct interleaver *self, const struct tree *tree)
{
	_Static_assert(CHUNK_NODES == 64, "a chunk has a word");
	if (!self->examined)
		return;
	memset(self->recent, 0, sizeof self->recent);
	for (const struct chunk *chunk = tree->top; chunk; chunk = chunk->next)
		self->examined[chunk->first / 64] &= ~chunk->unused;
}
