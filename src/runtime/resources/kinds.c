#include "runtime/resources/kinds.h"

#include "runtime/base/assertions.h"
#include "runtime/record/labels.h"

enum { REMOVALS = 1024, NEAR = 512 };

/* Guarded by the lock. */
static struct map by_name;
static struct kind *first;
static struct removal *removals;
static size_t removal_count;

struct kind *kinds_named(const char *text, bool is_pool)
{
	ASSERT_LOCKED();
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

void kinds_count_creation(const struct entry *entry)
{
	ASSERT_LOCKED();
	struct trace_kind *facts = &entry->kind->facts;

	if (!tree_is_own(entry->site))
		return;
	facts->created.blocks++;
	facts->created.bytes += entry->size;
	facts->peak.blocks = larger(facts->peak.blocks, facts->created.blocks - facts->destroyed.blocks);
	facts->peak.bytes = larger(facts->peak.bytes, facts->created.bytes - facts->destroyed.bytes);
}

/* The site of the live heap block that holds an address near its start, or 0. Looking further back would be slow. */
static context_id site_around(uintptr_t address)
{
	struct block block;

	return blocks_find_around(address, NEAR, &block) ? block.site : 0;
}

void kinds_count_destruction(const struct entry *entry, context_id site, int tid)
{
	ASSERT_LOCKED();
	struct trace_kind *facts = &entry->kind->facts;

	if (tree_is_own(entry->site)) {
		facts->destroyed.blocks++;
		facts->destroyed.bytes += entry->size;
	}
	labels_note_free(entry->site);
	if (!removals)
		removals = memory_keep(REMOVALS * sizeof *removals);
	if (removals)
		removals[removal_count++ % REMOVALS] =
			(struct removal){ *entry, site, tid, site_around(entry->address) };
}

const struct removal *kinds_removal(size_t age)
{
	return age < smaller(removal_count, REMOVALS) ? &removals[(removal_count - 1 - age) % REMOVALS] : NULL;
}

bool kinds_is_overwritten(const struct removal *removal)
{
	context_id container = site_around(removal->entry.address);

	return container && container != removal->container;
}

void kinds_restart_in_child(void)
{
	for (struct kind *kind = first; kind; kind = kind->next)
		kind->facts = (struct trace_kind){ .id = kind->facts.id, .is_pool = kind->facts.is_pool };
}
