#include "runtime/api/objects.h"

#include "runtime/api/control.h"
#include "runtime/api/exports.h"
#include "runtime/api/kinds.h"
#include "runtime/os/lock.h"
#include "runtime/record/context.h"
#include "runtime/report/trace_stream.h"
#include "runtime/report/trace_writer.h"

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

static void enter_in_ledger(struct thread *self, const struct entry *object)
{
	struct entry *entry = ledger_find(object->type, (uintptr_t)object->kind, object->address);

	/* The earlier object was never destroyed, and no call can reach it any more: it survives. */
	if (entry && tree_is_own(entry->site))
		tally_add(&misuses, FATE_REPLACED, entry);
	entry = entry ? entry : ledger_add(object->type, (uintptr_t)object->kind, object->address);
	if (!entry)
		return;
	entry->site = object->site;
	entry->size = object->size;
	entry->kind = object->kind;
	kinds_arrive(self, entry);
}

static void strike_from_ledger(struct thread *self, const struct entry *object)
{
	struct entry *entry = ledger_find(object->type, (uintptr_t)object->kind, object->address);

	if (entry)
		kinds_depart(self, entry, object->site);
	/* As with free, NULL is no mistake. */
	else if (tree_is_own(object->site) && (object->address || object->type == ENTRY_HANDLE))
		tally_add(&misuses, FATE_UNKNOWN, object);
}

static void record(enum heap_function function, const char *kind, struct entry object, struct caller caller)
{
	struct thread *self = annotations_enter(caller.sp);

	if (!self)
		return;
	object.site = control_is_paused(self) ? UNTRACKED_SITE : context_of_stack(self, function, caller);
	lock_acquire();
	object.kind = kinds_named(kind && *kind ? kind : "object", false);
	if (object.kind)
		(function == FUNCTION_OBJECT_CREATED ? enter_in_ledger : strike_from_ledger)(self, &object);
	lock_release();
	section_leave();
}

void leaktrace_object_created(const char *kind, const void *address, size_t size)
{
	record(FUNCTION_OBJECT_CREATED, kind, (struct entry){ (uintptr_t)address, .type = ENTRY_OBJECT, .size = size },
	       THIS_CALLER());
}

void leaktrace_object_destroyed(const char *kind, const void *address)
{
	record(FUNCTION_OBJECT_DESTROYED, kind, (struct entry){ (uintptr_t)address, .type = ENTRY_OBJECT },
	       THIS_CALLER());
}

void leaktrace_handle_created(const char *kind, uint64_t handle, size_t size)
{
	record(FUNCTION_OBJECT_CREATED, kind, (struct entry){ handle, .type = ENTRY_HANDLE, .size = size },
	       THIS_CALLER());
}

void leaktrace_handle_destroyed(const char *kind, uint64_t handle)
{
	record(FUNCTION_OBJECT_DESTROYED, kind, (struct entry){ handle, .type = ENTRY_HANDLE }, THIS_CALLER());
}

void objects_conclude(struct findings *findings)
{
	findings->has_objects = misuses.groups.count;
	for (const struct kind *kind = kinds_first(); kind; kind = kind->next) {
		findings->has_annotations |= kind->facts.created.blocks != 0;
		findings->has_objects |=
			!kind->facts.is_pool && kind->facts.created.blocks > kind->facts.destroyed.blocks;
	}
	findings->has_annotations |= findings->has_objects;
}

static void tally_survivor(struct entry *entry, void *tally)
{
	if ((entry->type == ENTRY_OBJECT || entry->type == ENTRY_HANDLE) && tree_is_own(entry->site))
		tally_add(tally, FATE_ALIVE, entry);
}

static void write_tally(const struct tally *tally, struct selection *selection)
{
	VECTOR_EACH (struct trace_objects, group, &tally->groups) {
		trace_stream_record(TRACE_OBJECTS);
		trace_stream_append(group, sizeof *group);
		trace_select_stack(selection, group->site);
	}
}

void objects_write(struct selection *selection)
{
	struct tally survivors = { 0 };

	for (const struct kind *kind = kinds_first(); kind; kind = kind->next) {
		trace_stream_record(TRACE_KIND);
		trace_stream_append(&kind->facts, sizeof kind->facts);
		trace_stream_string(kind->name->text);
	}
	ledger_each(tally_survivor, &survivors);
	write_tally(&survivors, selection);
	write_tally(&misuses, selection);
	tally_free(&survivors);
}

void objects_restart_in_child(void)
{
	tally_free(&misuses);
}
