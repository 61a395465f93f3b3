#include "runtime/record/errors.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/record/keep.h"

/* Guarded by the lock. */
static _Atomic uint64_t total;

static struct vector list;
static struct map positions; /* from kind and stack to the position in the list, plus 1 */

static context_id known_site(context_id site)
{
	site = keep_site(site);
	return site == UNTRACKED_SITE ? 0 : site;
}

static void copy_last_events(struct error *error, struct ring *ring)
{
	uint64_t head = LOAD_RELAXED(&ring->head);

	for (uint64_t position = head - smaller(head, ERROR_EVENTS); position < head; position++) {
		const struct event *event = ring_at(ring, position);

		error->events[error->event_count++] =
			(struct trace_event){ event->address, event->size, keep_site(event->site),
					      event->kind == EVENT_FREE };
	}
}

static void append(struct thread *self, struct trace_error facts, uint64_t key)
{
	struct error *error = VECTOR_PUSH(&list, struct error);

	if (!error)
		return;
	facts.count = 1;
	facts.tid = self ? self->facts.tid : facts.tid;
	facts.stack = known_site(facts.stack);
	facts.allocated = known_site(facts.allocated);
	facts.freed = known_site(facts.freed);
	*error = (struct error){ facts };
	if (self)
		copy_last_events(error, &self->ring);
	map_put(&positions, key, list.count);
}

uint64_t errors_total(void)
{
	return total;
}

void errors_add(struct thread *self, struct trace_error facts)
{
	total++;
	ASSERT_IN_SECTION();
	uint64_t key = (uint64_t)keep_site(facts.stack ? facts.stack : facts.allocated) << 8 | (facts.kind + 1);

	lock_acquire();
	uint64_t position = map_get(&positions, key);

	if (position)
		((struct error *)list.items)[position - 1].facts.count++;
	else if (list.count < MAX_ERRORS || facts.access == ACCESS_READ || facts.access == ACCESS_WRITE)
		append(self, facts, key);
	else
		process_add_notice("there were heap errors at more than 10,000 places; the later ones are left out");
	lock_release();
}

size_t errors_list(const struct error **errors)
{
	*errors = list.items;
	return list.count;
}

void errors_restart_in_child(void)
{
	total = 0;
	vector_free(&list);
	map_free(&positions);
}
