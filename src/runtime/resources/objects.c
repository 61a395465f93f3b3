#include "runtime/resources/objects.h"

#include "runtime/base/assertions.h"
#include "runtime/record/tree.h"
#include "runtime/resources/kinds.h"

/* Objects, added up by kind, site and fate. All zeros is empty. */
struct tally {
	struct vector groups; /* of struct trace_objects */
	struct map positions; /* plus 1 */
};

/* Guarded by the lock. */
static struct tally misuses;

static void tally_add(struct tally *tally, enum object_fate fate, const struct entry *object)
{
	uint64_t key = (uint64_t)object->kind->facts.id << 40 | (uint64_t)fate << 32 | object->site;
	struct trace_objects *group = NULL;

	if (map_get(&tally->positions, key)) {
		group = (struct trace_objects *)tally->groups.items + map_get(&tally->positions, key) - 1;
	} else if ((group = VECTOR_PUSH(&tally->groups, struct trace_objects))) {
		*group = (struct trace_objects){ .kind = object->kind->facts.id,
						 .site = object->site,
						 .fate = fate,
						 .is_handle = object->type == ENTRY_HANDLE,
						 .example = object->address };
		map_put(&tally->positions, key, tally->groups.count);
	} else {
		return;
	}
	group->amount.blocks++;
	group->amount.bytes += object->size;
}

static void tally_free(struct tally *tally)
{
	vector_free(&tally->groups);
	map_free(&tally->positions);
}

void objects_note_misuse(enum object_fate fate, const struct entry *object)
{
	ASSERT_LOCKED();
	tally_add(&misuses, fate, object);
}

bool objects_any_fail(void)
{
	for (const struct kind *kind = kinds_first(); kind; kind = kind->next)
		if (!kind->facts.is_pool && kind->facts.created.blocks > kind->facts.destroyed.blocks)
			return true;
	return misuses.groups.count;
}

bool objects_any_were_declared(void)
{
	for (const struct kind *kind = kinds_first(); kind; kind = kind->next)
		if (kind->facts.created.blocks)
			return true;
	return misuses.groups.count;
}

static void tally_survivor(struct entry *entry, void *tally)
{
	if ((entry->type == ENTRY_OBJECT || entry->type == ENTRY_HANDLE) && tree_is_own(entry->site))
		tally_add(tally, FATE_ALIVE, entry);
}

void objects_each_group(void (*visit)(const struct trace_objects *group))
{
	struct tally survivors = { 0 };

	ASSERT_WORLD_STOPPED();
	registry_each(tally_survivor, &survivors);
	VECTOR_EACH (struct trace_objects, group, &survivors.groups)
		visit(group);
	VECTOR_EACH (struct trace_objects, group, &misuses.groups)
		visit(group);
	tally_free(&survivors);
}

void objects_restart_in_child(void)
{
	tally_free(&misuses);
}
