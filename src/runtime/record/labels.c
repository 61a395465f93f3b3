#include "runtime/record/labels.h"

#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/record/annotations.h"
#include "runtime/record/keep.h"
#include "runtime/record/scope.h"

/* Clones may take a quarter of all ids, so that stacks keep enough. */
enum { PAGE_LABELS = 4096, CLONE_LIMIT = SITE_LIMIT / 4 };

/* Pages are mapped under the lock, and published with release. A label is written before any block has its clone. */
static struct label *_Atomic pages[SITE_LIMIT / PAGE_LABELS] BULKY;

_Atomic bool labels_are_in_use;

/* These publish nothing, so relaxed loads do. */
static _Atomic uint64_t last_checkpoint;
static _Atomic uint32_t clone_count;
static _Atomic bool is_incomplete;

/* Guarded by the lock. Any thread may ignore any other's blocks, so those clones have a tree of their own. */
static struct tree ignored_tree;
static struct map ignored_clones;

static struct label *find(context_id site)
{
	struct label *page = LOAD_ACQUIRE(&pages[site / PAGE_LABELS]);

	return page ? &page[site % PAGE_LABELS] : NULL;
}

const struct label *labels_of(context_id site)
{
	static const struct label none;
	const struct label *label = find(site);

	return label ? label : &none;
}

static context_id make_clone(struct tree *tree, context_id site, struct label label)
{
	context_id clone = LOAD_RELAXED(&clone_count) < CLONE_LIMIT ? tree_clone(tree, site) : 0;

	if (clone && !find(clone)) {
		lock_acquire();
		if (!find(clone))
			STORE_RELEASE(&pages[clone / PAGE_LABELS], memory_map(PAGE_LABELS * sizeof label));
		lock_release();
	}
	if (!clone || !find(clone))
		return 0;
	clone_count++;
	*find(clone) = label;
	return clone;
}

context_id labels_apply(struct thread *self, context_id site)
{
	uint64_t checkpoint = LOAD_RELAXED(&last_checkpoint);
	struct annotations *annotations = checkpoint ? annotations_of(self) : self->annotations;
	uint32_t scope = annotations && annotations->scope ? annotations->scope->facts.id : 0;

	if (!annotations || (!scope && !checkpoint))
		return site;
	site = keep_site(site);
	uint64_t key = (uint64_t)scope << 32 | site;
	context_id clone = (context_id)map_get(&annotations->clones, key);
	struct label *label = clone ? find(clone) : NULL;

	if (!label || (label->checkpoint != checkpoint && label->allocations != LOAD_RELAXED(&label->frees))) {
		clone = make_clone(&self->tree, site, (struct label){ .scope = scope });
		if (!clone || !map_put(&annotations->clones, key, clone)) {
			is_incomplete = true;
			process_add_notice("a million combinations of stack, scope and checkpoint were used up; later "
					   "leaks do not name their scope");
			return site;
		}
		label = find(clone);
	}
	label->checkpoint = checkpoint;
	label->allocations++;
	return clone;
}

/* Relaxed: frees are counted late or not at all, never early, so a clone that has blocks is never taken for empty. */
void labels_note_free(context_id site)
{
	struct label *label = find(site);

	if (label && label->checkpoint)
		atomic_fetch_add_explicit(&label->frees, 1, memory_order_relaxed);
}

void labels_count_frees(struct thread *thread, struct range batch)
{
	for (uint64_t position = batch.start; LOAD_RELAXED(&last_checkpoint) && position != batch.end; position++) {
		const struct event *event = ring_at(&thread->ring, position);

		if (event->kind == EVENT_FREE)
			labels_note_free(event->site);
	}
}

void labels_begin(void)
{
	labels_are_in_use = true;
	frames_are_not_enough = true;
}

uint64_t labels_new_checkpoint(void)
{
	labels_begin();
	return ++last_checkpoint;
}

uint64_t labels_last_checkpoint(void)
{
	return LOAD_RELAXED(&last_checkpoint);
}

bool labels_are_complete(void)
{
	return !is_incomplete;
}

context_id labels_ignored(struct thread *self, context_id site)
{
	lock_acquire();
	site = keep_site(site);
	context_id clone = (context_id)map_get(&ignored_clones, site);

	if (!clone) {
		if (!ignored_tree.top)
			ignored_tree.owner = self->facts.id;
		clone = make_clone(&ignored_tree, site,
				   (struct label){ .scope = labels_of(site)->scope, .ignored = true });
		map_put(&ignored_clones, site, clone);
	}
	lock_release();
	return clone ? clone : UNTRACKED_SITE;
}

bool labels_any_are_ignored(void)
{
	return ignored_clones.count;
}

void labels_restart_in_child(void)
{
	ignored_tree = (struct tree){ 0 };
	map_free(&ignored_clones);
}
