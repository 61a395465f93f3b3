#include "runtime/live/profile.h"

#include "runtime/heap/heap.h"
#include "runtime/live/file.h"
#include "runtime/live/pace.h"
#include "runtime/os/lock.h"
#include "runtime/os/memory.h"
#include "runtime/os/process.h"
#include "runtime/record/thread.h"
#include "runtime/unwind/modules.h"

#include <string.h>

struct piece {
	const void *data;
	size_t size;
};

#define VALUE(object) ((struct piece){ &(object), sizeof(object) })
#define STRING(string) ((struct piece){ string, strlen(string) + 1 })
#define APPEND(type, ...) append(type, (struct piece[]){ __VA_ARGS__, { NULL } })

/* What the file has, guarded by the lock: a bit for each node, and the other ids by record type. */
static uint8_t *published_nodes;
static struct map published;

static void append(enum trace_type type, const struct piece *pieces)
{
	size_t size = 0;

	for (const struct piece *piece = pieces; piece->data; piece++)
		size += piece->size;
	char *at = live_file_append(type, size, sizeof(uint64_t));

	for (const struct piece *piece = pieces; at && piece->data; at += piece++->size)
		memcpy(at, piece->data, piece->size);
}

/* True the first time that it is asked about an id. */
static bool is_news(enum trace_type type, uint32_t id)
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

static void publish_frame(frame_id id)
{
	if (!is_news(TRACE_FRAMES, id))
		return;
	struct trace_frame frame = frames_describe(id);
	const struct module *module = is_news(TRACE_MODULE, frame.module) ? modules_by_id(frame.module) : NULL;

	if (module)
		APPEND(TRACE_MODULE, VALUE(module->facts), STRING(module->path));
	APPEND(TRACE_FRAMES, VALUE(frame));
	if (frame.kind == FRAME_SCRIPT) {
		const struct script *script = frames_script(id);
		struct trace_script facts = { id, script->line };

		APPEND(TRACE_SCRIPT, VALUE(facts), STRING(script->function), STRING(script->file));
	}
}

static void publish_thread(uint32_t id)
{
	if (!is_news(TRACE_THREAD, id))
		return;
	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		if (thread->facts.id == id)
			APPEND(TRACE_THREAD, VALUE(thread->facts));
}

static void publish_stack(context_id id)
{
	for (; is_new_node(id); id = tree_node(id)->parent) {
		struct trace_node node = { id, tree_node(id)->parent, tree_node(id)->frame,
					   tree_is_own(id) ? tree_owner(id) : 0 };

		publish_frame(node.frame);
		publish_thread(node.thread);
		APPEND(TRACE_NODES, VALUE(node));
	}
}

/* Each gets a cache line to itself, since its neighbours may be another thread's. */
static struct site_counters *place_counters(context_id site)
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

static void publish_process(void)
{
	struct trace_process facts = {
		.pid = process.pid,
		.parent = process.parent,
		.image = process.image,
		.start_time = process.start_time,
		.sample = settings.sample,
		.ending = ENDING_UNSCANNED,
		.flags = PROCESS_PROFILE | (process.forked ? PROCESS_FORKED : 0),
		.argument_count = process.argument_count,
	};

	APPEND(TRACE_PROCESS, VALUE(facts), STRING(process.executable), STRING(process.directory), STRING(heap.name),
	       { process.arguments, process.arguments_size });
	live_file_commit();
}

void live_profile_start(void)
{
	published_nodes = settings.live ? memory_map(SITE_LIMIT / 8) : NULL;

	struct live_header *header = published_nodes ? live_file_create() : NULL;

	if (!header)
		return;
	publish_process();
	counters_share(&header->totals, place_counters);
	live_pace_start(&header->totals);
}

void live_profile_restart_in_child(void)
{
	live_file_restart_in_child();
	map_free(&published);
	memory_unmap(published_nodes, SITE_LIMIT / 8);
	live_profile_start();
}
