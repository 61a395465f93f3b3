#include "runtime/record/interleave.h"

#include "runtime/record/context.h"

/* The cache is emptied at this size: code that is compiled again and again has ever new addresses. */
enum { CACHE_LIMIT = 1 << 18 };

static context_id descend(struct thread *self, context_id node, frame_id frame, bool *has_room)
{
	if (frame && *has_room)
		*has_room = (node = tree_child(&self->tree, node, frame, ROOM_FOR_WHOLE_STACKS));
	return node;
}

static frame_id frame_of(struct thread *self, const struct python_frame *frame)
{
	frame_id id = (frame_id)map_get(&self->python_cache, frame->digest);

	if (!id && (id = python_frame_id(frame)))
		map_put(&self->python_cache, frame->digest, id);
	return id;
}

/* A native frame that holds the anchor of Python frames is the evaluation loop, and gives way to them. */
static context_id place(struct thread *self, context_id site, struct caller caller, size_t count)
{
	const struct walk *walk = &self->walk;
	const struct python_frame *frames = self->python_frames;
	bool has_room = true;

	context_walk(self, caller);
	context_id node = descend(self, 0, walk->cut ? OMITTED_FRAME : 0, &has_room);

	for (uint32_t i = 0; i < walk->depth; i++) {
		struct range extent = { walk->steps[i].sp, i ? walk->steps[i - 1].sp : walk->steps[i].sp };
		bool is_loop = false;

		/* Those further out than this belong to frames that were cut off. */
		while (count && frames[count - 1].anchor >= extent.end)
			count--;
		for (; count && range_holds(extent, frames[count - 1].anchor); count--, is_loop = true)
			node = descend(self, node, frame_of(self, &frames[count - 1]), &has_room);
		node = descend(self, node, is_loop ? 0 : walk->steps[i].frame, &has_room);
	}
	node = descend(self, node, tree_node(site)->frame, &has_room);
	return has_room ? node : site;
}

context_id interleave_slowly(struct thread *self, context_id site, uint64_t key, struct caller caller)
{
	if (self->python_cache.count >= CACHE_LIMIT)
		map_free(&self->python_cache);
	site = place(self, site, caller, python_read_stack(self->python_frames));
	map_put(&self->python_cache, key, site);
	return site;
}
