#include "runtime/record/collection.h"

#include "runtime/base/lock.h"
#include "runtime/record/keep.h"

/* Reading the record of a block costs about this fraction of making a node. */
enum { RECORDS_PER_NODE = 16 };

static void mark(context_id site, void *tree)
{
	tree_mark(tree, site);
}

static void mark_own_caches(struct thread *self)
{
	for (uint32_t i = 0; i < self->walk.depth; i++)
		tree_mark(&self->tree, self->walk.steps[i].context);
	for (uint32_t i = 0; i < self->python.path.depth; i++)
		tree_mark(&self->tree, self->python.path.steps[i].context);
	predictor_each_site(&self->predictor, mark, &self->tree);
}

void collection_run(struct thread *self)
{
	if (keep_is_for_all) {
		self->tree.until_sweep = INT64_MAX;
		return;
	}
	lock_acquire();
	mark_own_caches(self);
	/* Blocks first: when one is freed, its site is in an event before it leaves the block's record. */
	size_t records = blocks_each_site(mark, &self->tree);

	for (struct thread *thread = thread_first(); thread; thread = thread->next, records += RING_EVENTS)
		for (size_t i = 0; i < RING_EVENTS; i++)
			tree_mark(&self->tree, thread->ring.events[i].site);
	self->tree.until_sweep = (int64_t)larger(tree_sweep(&self->tree) / 2, records / RECORDS_PER_NODE);
	interleave_forget(&self->python, &self->tree);
	lock_release();
}
