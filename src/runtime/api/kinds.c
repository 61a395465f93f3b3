#include "runtime/api/kinds.h"

#include "runtime/api/event_log.h"
#include "runtime/api/labels.h"
#include "runtime/os/memory.h"

enum { DEPARTURES = 1024, NEAR = 512 };

/* Guarded by the lock. */
static struct map by_name;
static struct kind *first;
static struct departure *departures;
static size_t departure_count;

struct kind *kinds_named(const char *text, bool is_pool)
{
	const struct name *name = names_keep(text, ROOM_FOR_KINDS);
	uint64_t key = (uint64_t)name->id << 1 | is_pool;
	struct kind *kind = (struct kind *)map_get(&by_name, key);

	if (kind)
		return kind;
	kind = memory_keep(sizeof *kind);
	if (!kind || !map_put(&by_name, key, (uintptr_t)kind))
		return NULL;
	*kind = (struct kind){ { .id = (uint32_t)by_name.count, .is_pool = is_pool }, name, first };
	return first = kind;
}

const struct kind *kinds_first(void)
{
	return first;
}

static void log_event(struct thread *self, enum log_event event, const struct entry *entry)
{
	const struct trace_kind *facts = &entry->kind->facts;

	if (event_log_is_on)
		event_log_add(self, &(struct log_row){ .event = event,
						       .type = entry->kind->name->text,
						       .bytes = entry->size,
						       .id = entry->address,
						       .context = entry->site,
						       .is_pooled = facts->is_pool,
						       .pool_live = facts->created.bytes - facts->destroyed.bytes,
						       .pool_peak = facts->peak.bytes });
}

void kinds_arrive(struct thread *self, const struct entry *entry)
{
	struct trace_kind *facts = &entry->kind->facts;

	if (!tree_is_own(entry->site))
		return;
	facts->created.blocks++;
	facts->created.bytes += entry->size;
	facts->peak.blocks = larger(facts->peak.blocks, facts->created.blocks - facts->destroyed.blocks);
	facts->peak.bytes = larger(facts->peak.bytes, facts->created.bytes - facts->destroyed.bytes);
	log_event(self, facts->is_pool ? LOG_ALLOCATE : LOG_CREATE, entry);
}

/* The site of the live heap block that holds an address near its start, or 0. Looking further back would be slow. */
static context_id site_around(uintptr_t address)
{
	struct block block;

	return block_table_find_around(address, NEAR, &block) ? block.site : 0;
}

void kinds_depart(struct thread *self, struct entry *entry, context_id site)
{
	struct trace_kind *facts = &entry->kind->facts;

	if (tree_is_own(entry->site)) {
		facts->destroyed.blocks++;
		facts->destroyed.bytes += entry->size;
		log_event(self, facts->is_pool ? LOG_FREE : LOG_DESTROY, entry);
	}
	labels_note_death(entry->site);
	if (!departures)
		departures = memory_keep(DEPARTURES * sizeof *departures);
	if (departures)
		departures[departure_count++ % DEPARTURES] =
			(struct departure){ *entry, site, self->facts.tid, site_around(entry->address) };
	ledger_remove(entry);
}

const struct departure *kinds_departure(size_t age)
{
	return age < smaller(departure_count, DEPARTURES) ? &departures[(departure_count - 1 - age) % DEPARTURES]
							  : NULL;
}

bool kinds_is_overwritten(const struct departure *departure)
{
	context_id container = site_around(departure->entry.address);

	return container && container != departure->container;
}

void kinds_restart_in_child(void)
{
	for (struct kind *kind = first; kind; kind = kind->next)
		kind->facts = (struct trace_kind){ .id = kind->facts.id, .is_pool = kind->facts.is_pool };
}
