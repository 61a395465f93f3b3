#include "runtime/api/labels.h"

#include "runtime/api/scope.h"
#include "runtime/os/lock.h"
#include "runtime/os/memory.h"
#include "runtime/os/process.h"
#include "runtime/record/context.h"
#include "runtime/record/drain.h"

/* Twins may take a quarter of all ids, so that stacks keep enough. */
enum { PAGE_LABELS = 4096, TWIN_LIMIT = SITE_LIMIT / 4 };

/* Pages are mapped under the lock, and published with release. A label is written before any block has its twin. */
static struct label *_Atomic pages[SITE_LIMIT / PAGE_LABELS] BULKY;

/* These publish nothing, so relaxed loads do. */
static _Atomic uint64_t last_checkpoint;
static _Atomic uint32_t twin_count;
static _Atomic bool is_incomplete;

/* Guarded by the lock. Any thread may ignore any other's blocks, so those twins have a tree of their own. */
static struct tree ignored_tree;
static struct map ignored_twins;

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

static context_id make_twin(struct tree *tree, context_id site, struct label label)
{
	context_id twin = LOAD_RELAXED(&twin_count) < TWIN_LIMIT ? tree_twin(tree, site) : 0;

	if (twin && !find(twin)) {
		lock_acquire();
		if (!find(twin))
			STORE_RELEASE(&pages[twin / PAGE_LABELS], memory_map(PAGE_LABELS * sizeof label));
		lock_release();
	}
	if (!twin || !find(twin))
		return 0;
	twin_count++;
	*find(twin) = label;
	return twin;
}

static context_id refine(struct thread *self, context_id site)
{
	uint64_t checkpoint = LOAD_RELAXED(&last_checkpoint);
	struct annotations *annotations = checkpoint ? annotations_of(self) : self->annotations;
	uint32_t scope = annotations && annotations->scope ? annotations->scope->facts.id : 0;

	if (!annotations || (!scope && !checkpoint))
		return site;
	uint64_t key = (uint64_t)scope << 32 | site;
	context_id twin = (context_id)map_get(&annotations->twins, key);
	struct label *label = twin ? find(twin) : NULL;

	if (!label || (label->checkpoint != checkpoint && label->births != LOAD_RELAXED(&label->deaths))) {
		twin = make_twin(&self->tree, site, (struct label){ .scope = scope });
		if (!twin || !map_put(&annotations->twins, key, twin)) {
			is_incomplete = true;
			process_add_notice("a million combinations of stack, scope and checkpoint were used up; later "
					   "leaks do not name their scope");
			return site;
		}
		label = find(twin);
	}
	label->checkpoint = checkpoint;
	label->births++;
	return twin;
}

/* Relaxed: deaths are heard of late or not at all, never early, so a twin that has blocks is never taken for empty. */
void labels_note_death(context_id site)
{
	struct label *label = find(site);

	if (label && label->checkpoint)
		atomic_fetch_add_explicit(&label->deaths, 1, memory_order_relaxed);
}

static void count_deaths(struct thread *thread, struct range batch)
{
	for (uint64_t position = batch.start; position != batch.end; position++) {
		const struct event *event = ring_at(&thread->ring, position);

		if (event->kind == EVENT_FREE)
			labels_note_death(event->site);
	}
}

void labels_begin(void)
{
	context_hooks.refine = refine;
	context_is_special = true;
}

uint64_t labels_new_checkpoint(void)
{
	drain_listen(count_deaths);
	labels_begin();
	return ++last_checkpoint;
}

bool labels_are_complete(void)
{
	return !is_incomplete;
}

context_id labels_ignored(struct thread *self, context_id site)
{
	lock_acquire();
	context_id twin = (context_id)map_get(&ignored_twins, site);

	if (!twin) {
		/* A node's id must be greater than its parent's, which may take a new chunk. */
		if (ignored_tree.next_id <= site)
			ignored_tree = (struct tree){ .owner = self->facts.id };
		twin = make_twin(&ignored_tree, site,
				 (struct label){ .scope = labels_of(site)->scope, .ignored = true });
		map_put(&ignored_twins, site, twin);
	}
	lock_release();
	return twin ? twin : UNTRACKED_SITE;
}

void labels_restart_in_child(void)
{
	ignored_tree = (struct tree){ 0 };
	map_free(&ignored_twins);
}
