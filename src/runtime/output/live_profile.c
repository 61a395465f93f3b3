#include "runtime/output/live_profile.h"

#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/blocks/allocator.h"
#include "runtime/output/live_file.h"
#include "runtime/output/records.h"
#include "runtime/record/thread.h"
#include "runtime/unwind/modules.h"

#include <string.h>

/* What the file has, guarded by the lock: a bit for each node, and the other ids by record type. */
static uint8_t *published_nodes;
static struct map published;

static const struct heap_totals *totals;
static struct live_heap heap_facts;

static void append(enum trace_type type, const struct piece *pieces)
{
	char *at = live_file_append(type, records_size(pieces), sizeof(uint64_t));

	for (const struct piece *piece = pieces; at && piece->data; at += piece++->size)
		memcpy(at, piece->data, piece->size);
}

/* True the first time that it is asked about an id. */
static bool is_new(enum trace_type type, uint32_t id)
{
	uint64_t key = (uint64_t)type << 32 | id;

	return id && !map_get(&published, key) && map_put(&published, key, 1);
}

static bool is_new_node(context_id id)
{
	uint8_t bit = (uint8_t)(1 << id % 8), former = published_nodes[id / 8];

	published_nodes[id / 8] |= bit;
	return id && !(former & bit);
}

static void publish_module(uint32_t id)
{
	const struct module *module = is_new(TRACE_MODULE, id) ? modules_by_id(id) : NULL;

	if (module)
		records_module(append, module);
}

static void publish_frame(frame_id id)
{
	if (!is_new(TRACE_FRAMES, id))
		return;
	publish_module(frames_describe(id).module);
	records_frame(append, id);
}

static void publish_thread(uint32_t id)
{
	if (!is_new(TRACE_THREAD, id))
		return;
	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		if (thread->facts.id == id)
			records_thread(append, thread);
}

static void publish_stack(context_id id)
{
	for (; is_new_node(id); id = tree_node(id)->parent) {
		publish_frame(tree_node(id)->frame);
		publish_thread(tree_is_own(id) ? tree_owner(id) : 0);
		records_node(append, id);
	}
}

void live_profile_publish_stack(context_id site)
{
	if (!site || !published_nodes || published_nodes[site / 8] >> site % 8 & 1 || !process_is_current())
		return;
	publish_stack(site);
	live_file_commit();
}

void live_profile_each_node(void (*visit)(context_id node))
{
	for (context_id id = CHUNK_NODES, end = published_nodes ? tree_end() : 0; id < end; id++)
		if (published_nodes[id / 8] >> id % 8 & 1)
			visit(id);
}

/* The command needs their addresses to tell their zeroed data from the heap. A child has its parent's records. */
static void publish_modules(void)
{
	for (const struct link_map *object = process.forked ? NULL : _r_debug.r_map; object; object = object->l_next)
		modules_at((uintptr_t)object->l_ld);
	for (const struct module *module = modules_first(); module; module = module->next)
		if (module->object)
			publish_module(module->facts.id);
}

/* Each gets a cache line to itself, since its neighbours may be another thread's. */
struct site_counters *live_profile_place_counters(context_id site)
{
	enum { SIZE = sizeof(struct site_counters) };

	/* A child of a raw clone has its parent's mapping, and must not write records over the parent's. */
	if (!process_is_current())
		return NULL;
	lock_acquire();
	publish_stack(site);
	uint64_t *record = live_file_append(LIVE_COUNTERS, sizeof *record + SIZE, SIZE);

	if (record)
		*record = site;
	live_file_commit();
	lock_release();
	return record ? (struct site_counters *)align_up((uintptr_t)(record + 1), SIZE) : NULL;
}

void live_profile_start(void)
{
	if (settings.live)
		memory_mark_mappings();
	published_nodes = settings.live ? memory_map(SITE_LIMIT / 8) : NULL;

	struct live_header *header = published_nodes ? live_file_create() : NULL;

	if (!header)
		return;
	lock_acquire();
	records_process(append, (struct trace_process){ .ending = ENDING_UNSCANNED, .flags = PROCESS_PROFILE });
	heap_facts.arena_start = allocator_state_in_libc().start;
	heap_facts.arena_end = allocator_state_in_libc().end;
	heap_facts.has_older_blocks = process.is_attached;
	RECORD(append, LIVE_HEAP, PIECE(heap_facts));
	publish_modules();
	live_file_commit();
	lock_release();
	totals = &header->totals;
	counters_share(&header->totals);
}

void live_profile_restart_in_child(void)
{
	if (totals) {
		heap_facts.inherited.blocks += (uint64_t)LOAD_RELAXED(&totals->live_blocks);
		heap_facts.inherited.bytes += (uint64_t)LOAD_RELAXED(&totals->live_bytes);
	}
	totals = NULL;
	live_file_restart_in_child();
	map_free(&published);
	memory_unmap(published_nodes, SITE_LIMIT / 8);
	live_profile_start();
}
