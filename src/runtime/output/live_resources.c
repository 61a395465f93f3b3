#include "runtime/output/live_resources.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/os/system.h"
#include "runtime/output/live_file.h"
#include "runtime/output/live_profile.h"
#include "runtime/resources/descriptors.h"
#include "runtime/resources/mapping_origins.h"

enum { RECORD_SLOTS = 32, FIRST_PRUNING = 1024 };

/* The runtime's own copy of a thread's slot, since it trusts nothing in the file. */
struct thread_slot {
	uintptr_t thread;
	context_id site;
	uint64_t released_at; /* 0 while it has yet to be joined or detached */
};

/* All guarded by the lock. For each kind, the records in the file, with NULL for one that was never needed. */
static struct vector records[RESOURCE_KINDS];
static struct vector threads;       /* of struct thread_slot, in the order of the slots */
static struct map thread_positions; /* plus 1 */
static size_t next_pruning = FIRST_PRUNING;
static _Atomic uint64_t release_count;

static struct live_resource *slot_at(enum resource_kind kind, size_t index, bool may_add)
{
	struct vector *list = &records[kind];

	for (struct live_resource **added; may_add && list->count <= index / RECORD_SLOTS; *added = NULL)
		if (!(added = VECTOR_PUSH(list, struct live_resource *)))
			return NULL;
	if (list->count <= index / RECORD_SLOTS)
		return NULL;
	struct live_resource **record = (struct live_resource **)list->items + index / RECORD_SLOTS;

	if (!*record && may_add) {
		*record = live_file_append(LIVE_RESOURCES, RECORD_SLOTS * sizeof **record, sizeof(uint64_t));
		live_file_commit();
	}
	return *record ? *record + index % RECORD_SLOTS : NULL;
}

static void put(size_t index, struct live_resource resource)
{
	struct live_resource *slot = slot_at(resource.kind, index, resource.state != LIVE_SLOT_EMPTY);

	resource.site = resource.site >= CHUNK_NODES ? resource.site : 0;
	if (!slot)
		return;
	live_profile_publish_stack(resource.site);
	*slot = resource;
}

static void publish_mapping(size_t position, const struct mapping_part *part)
{
	put(position, part ? (struct live_resource){ part->origin.site, RESOURCE_MAPPING, LIVE_SLOT_HELD,
						     part->range.start, part->range.end - part->range.start }
			   : (struct live_resource){ .kind = RESOURCE_MAPPING });
}

static void publish_mappings(bool all)
{
	lock_acquire();
	mapping_origins_each_change(all, publish_mapping);
	lock_release();
}

void live_resources_update_mappings(void)
{
	if (settings.live)
		publish_mappings(false);
}

void live_resources_update_descriptor(int descriptor)
{
	if (!settings.live || descriptor < 0)
		return;
	lock_acquire();
	struct descriptor_state state = descriptors_state(descriptor);

	put((size_t)descriptor,
	    (struct live_resource){ state.opened, RESOURCE_DESCRIPTOR, state.is_open ? LIVE_SLOT_HELD : LIVE_SLOT_EMPTY,
				    (uint64_t)descriptor });
	lock_release();
}

static struct thread_slot *thread_at(size_t index)
{
	return (struct thread_slot *)threads.items + index;
}

static void publish_thread(const struct thread_slot *slot)
{
	put((size_t)(slot - thread_at(0)),
	    (struct live_resource){ slot->site, RESOURCE_THREAD,
				    slot->released_at ? LIVE_SLOT_RELEASED : LIVE_SLOT_HELD, slot->thread });
}

/* Nothing tells of a detached thread's end, but its stack goes away sooner or later. */
static void prune_threads(void)
{
	for (size_t i = threads.count; i--;) {
		if (!thread_at(i)->released_at || system_can_read(thread_at(i)->thread))
			continue;
		map_remove(&thread_positions, thread_at(i)->thread);
		if (i < --threads.count) {
			*thread_at(i) = *thread_at(threads.count);
			map_put(&thread_positions, thread_at(i)->thread, i + 1);
			publish_thread(thread_at(i));
		}
		put(threads.count, (struct live_resource){ .kind = RESOURCE_THREAD });
	}
	next_pruning = 2 * threads.count + FIRST_PRUNING;
}

static struct thread_slot *find_or_add_thread(uintptr_t thread)
{
	size_t position = map_get(&thread_positions, thread);

	if (position)
		return thread_at(position - 1);
	if (threads.count >= next_pruning)
		prune_threads();
	struct thread_slot *slot = VECTOR_PUSH(&threads, struct thread_slot);

	if (slot) {
		*slot = (struct thread_slot){ thread };
		map_put(&thread_positions, thread, threads.count);
	}
	return slot;
}

uint64_t live_resources_releases(void)
{
	return release_count;
}

void live_resources_add_thread(uintptr_t thread, context_id site, bool is_joinable, uint64_t releases)
{
	if (!settings.live || !thread)
		return;
	lock_acquire();
	struct thread_slot *slot = find_or_add_thread(thread);

	if (slot) {
		slot->site = site;
		if (slot->released_at <= releases)
			slot->released_at = is_joinable ? 0 : ++release_count;
		publish_thread(slot);
	}
	lock_release();
}

void live_resources_release_thread(uintptr_t thread)
{
	if (!settings.live || !thread)
		return;
	lock_acquire();
	struct thread_slot *slot = find_or_add_thread(thread);

	if (slot) {
		slot->released_at = ++release_count;
		publish_thread(slot);
	}
	lock_release();
}

void live_resources_restart_in_child(void)
{
	if (!settings.live)
		return;
	for (int kind = 0; kind < RESOURCE_KINDS; kind++)
		records[kind].count = 0;
	threads.count = 0;
	map_free(&thread_positions);
	publish_mappings(true);
	for (int descriptor = 0; descriptor <= descriptors_highest(); descriptor++)
		if (descriptors_state(descriptor).is_open)
			live_resources_update_descriptor(descriptor);
}
