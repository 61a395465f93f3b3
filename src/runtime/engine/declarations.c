#include "runtime/engine/declarations.h"

#include "runtime/base/lock.h"
#include "runtime/engine/places.h"
#include "runtime/output/event_log.h"
#include "runtime/record/context.h"
#include "runtime/record/labels.h"
#include "runtime/record/pause.h"
#include "runtime/resources/kinds.h"
#include "runtime/resources/objects.h"

static void log_event(struct thread *self, enum log_event event, const struct entry *entry)
{
	const struct trace_kind *facts = &entry->kind->facts;

	if (event_log_is_on && tree_is_own(entry->site))
		event_log_add(self, &(struct log_row){ .event = event,
						       .type = entry->kind->name->text,
						       .bytes = entry->size,
						       .id = entry->address,
						       .context = entry->site,
						       .is_pooled = facts->is_pool,
						       .pool_live = facts->created.bytes - facts->destroyed.bytes,
						       .pool_peak = facts->peak.bytes });
}

void declarations_begin(struct thread *self, const struct entry *entry)
{
	kinds_count_creation(entry);
	log_event(self, entry->kind->facts.is_pool ? LOG_ALLOCATE : LOG_CREATE, entry);
}

void declarations_end(struct thread *self, struct entry *entry, context_id site)
{
	kinds_count_destruction(entry, site, self->facts.tid);
	log_event(self, entry->kind->facts.is_pool ? LOG_FREE : LOG_DESTROY, entry);
	registry_remove(entry);
}

static void create_object(struct thread *self, const struct entry *object)
{
	struct entry *entry = registry_find(object->type, (uintptr_t)object->kind, object->address);

	/* The earlier object was never destroyed, and no call can reach it any more: it survives. */
	if (entry && tree_is_own(entry->site))
		objects_note_misuse(FATE_REPLACED, entry);
	entry = entry ? entry : registry_add(object->type, (uintptr_t)object->kind, object->address);
	if (!entry)
		return;
	entry->site = object->site;
	entry->size = object->size;
	entry->kind = object->kind;
	declarations_begin(self, entry);
}

static void destroy_object(struct thread *self, const struct entry *object)
{
	struct entry *entry = registry_find(object->type, (uintptr_t)object->kind, object->address);

	if (entry)
		declarations_end(self, entry, object->site);
	/* As with free, NULL is no mistake. */
	else if (tree_is_own(object->site) && (object->address || object->type == ENTRY_HANDLE))
		objects_note_misuse(FATE_UNKNOWN, object);
}

void declarations_object(struct thread *self, enum heap_function function, const char *kind, struct entry object,
			 struct caller caller)
{
	object.site = pause_applies(self) ? UNTRACKED_SITE : context_of_stack(self, function, caller);
	lock_acquire();
	object.kind = kinds_named(kind && *kind ? kind : "object", false);
	if (object.kind)
		(function == FUNCTION_OBJECT_CREATED ? create_object : destroy_object)(self, &object);
	lock_release();
}

/* Returns the site that the block is to have. */
static context_id ignore(struct thread *self, struct log_row row)
{
	if (!tree_is_own(row.context) || labels_of(row.context)->ignored)
		return row.context;
	row.event = LOG_IGNORE;
	row.context = labels_ignored(self, row.context);
	if (event_log_is_on)
		event_log_add(self, &row);
	return row.context;
}

void declarations_ignore(struct thread *self, uintptr_t address)
{
	struct block block;

	lock_acquire();
	struct entry *pooled = places_pool_block(address);

	if (pooled)
		pooled->site = ignore(self, (struct log_row){ .type = pooled->kind->name->text,
							      .bytes = pooled->size,
							      .id = pooled->address,
							      .context = pooled->site,
							      .is_pooled = true });
	lock_release();
	if (!pooled && places_heap_block(address, &block))
		blocks_set_site(&block, ignore(self, (struct log_row){ .bytes = block.size,
								       .id = block.address,
								       .context = block.site }));
}
