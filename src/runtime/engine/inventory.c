#include "runtime/engine/inventory.h"

#include "runtime/base/process.h"
#include "runtime/engine/tracking.h"
#include "runtime/os/glibc.h"
#include "runtime/os/kept_file.h"
#include "runtime/os/maps.h"
#include "runtime/os/open_files.h"
#include "runtime/record/tree.h"
#include "runtime/scan/lost_mappings.h"
#include "runtime/unwind/modules.h"

#include <limits.h>
#include <string.h>

/* The sets are keyed by a descriptor plus 1, or by a thread's descriptor. */
struct inventory {
	struct findings *findings;
	struct map listed, in_glibc_streams, ended_threads;
};

static bool holds(const struct map *set, int descriptor)
{
	return descriptor >= 0 && map_get(set, (uint64_t)descriptor + 1);
}

static void add_to_set(int descriptor, void *set)
{
	if (descriptor >= 0)
		map_put(set, (uint64_t)descriptor + 1, true);
}

/* glibc loads these modules to look up users and hosts, and they keep sockets and caches that no program can reach. */
static bool is_from_name_service(context_id site)
{
	for (; tree_is_own(site); site = tree_node(site)->parent) {
		const struct module *module = modules_by_id(frames_describe(tree_node(site)->frame).module);

		if (module && strstr(module->path, "/libnss_"))
			return true;
	}
	return false;
}

static void add(struct findings *findings, struct trace_resource facts, struct origin origin, const char *description)
{
	size_t position = findings->descriptions.count;

	if (facts.owner == OWNER_PROGRAM && is_from_name_service(origin.site))
		facts.owner = OWNER_LIBRARY;
	if (facts.owner != OWNER_PROGRAM && facts.descriptor < 0)
		return;
	do {
		char *letter = VECTOR_PUSH(&findings->descriptions, char);

		if (!letter)
			return;
		*letter = *description;
	} while (*description++);
	struct resource *resource = VECTOR_PUSH(&findings->resources, struct resource);

	facts.site = tree_is_own(origin.site) ? origin.site : 0;
	facts.scope = origin.scope;
	if (resource)
		*resource = (struct resource){ facts, origin.checkpoint, position };
}

struct naming {
	struct findings *findings;
	const struct lost_mapping *next, *end;
};

static bool add_mappings_in(const struct maps_entry *entry, void *data)
{
	struct naming *naming = data;
	bool is_anonymous = !*entry->name || strcmp(entry->name, "/dev/zero (deleted)") == 0;

	for (; naming->next != naming->end && naming->next->address < entry->range.end; naming->next++)
		add(naming->findings,
		    (struct trace_resource){ RESOURCE_MAPPING, .descriptor = -1, .bytes = naming->next->bytes },
		    naming->next->origin, is_anonymous ? "anonymous memory" : entry->name);
	return naming->next != naming->end;
}

void inventory_take_mappings(struct findings *findings, const struct snapshot *own)
{
	struct vector lost = { 0 };

	lost_mappings_find(own, &findings->retention, &lost, &findings->held_mappings);
	if (!lost.count)
		return;
	struct naming naming = { findings, lost.items, (const struct lost_mapping *)lost.items + lost.count };

	maps_each(add_mappings_in, &naming);
	add_mappings_in(&(struct maps_entry){ { 0, UINTPTR_MAX }, .name = "memory" }, &naming);
	vector_free(&lost);
}

/* A stream on 0 to 2 is as good as a standard one. */
static void add_stream(struct inventory *inventory, const struct handle *stream, struct text *description)
{
	struct descriptor_state state = descriptors_state(stream->descriptor);
	struct trace_resource facts = { RESOURCE_STREAM, .descriptor = -1 };

	if (stream->descriptor >= 0 && stream->descriptor <= 2)
		return;
	if (state.is_open && state.is_in_stream) {
		facts.descriptor = stream->descriptor;
		facts.family = open_files_describe(stream->descriptor, description);
		add_to_set(stream->descriptor, &inventory->listed);
	} else {
		text_add(description, stream->descriptor < 0 ? "no file" : "its descriptor was closed");
	}
	add(inventory->findings, facts, stream->origin, description->data);
}

static void add_if_left(const struct handle *handle, void *data)
{
	struct inventory *inventory = data;
	char buffer[PATH_MAX];
	struct text description = TEXT_OVER(buffer);
	siginfo_t info;

	if (handle->kind == RESOURCE_STREAM)
		return add_stream(inventory, handle, &description);
	if (handle->kind == RESOURCE_THREAD && map_get(&inventory->ended_threads, handle->value))
		text_format(&description, "pthread_t 0x%lx", handle->value);
	else if (handle->kind == RESOURCE_CHILD && handles_peek_child((int)handle->value, &info) && info.si_pid)
		text_format(&description, "pid %d, %s %d", info.si_pid,
			    info.si_code == CLD_EXITED ? "exit status" : "killed by signal", info.si_status);
	else
		return;
	add(inventory->findings, (struct trace_resource){ handle->kind, .descriptor = -1 }, handle->origin, buffer);
}

/* glibc lists a thread until it is joined, or has ended detached. */
static void note_if_ended(uintptr_t thread, void *ended)
{
	if (glibc_has_ended(thread))
		map_put(ended, thread, true);
}

/* Another thread may have been stopped while it was writing to the journal. */
static bool is_runtimes(const struct findings *findings, int descriptor, const char *description)
{
	return descriptor == findings->own_descriptors[0] || descriptor == findings->own_descriptors[1] ||
	       (process.run_directory &&
		strncmp(description, process.run_directory, strlen(process.run_directory)) == 0);
}

static void add_descriptor(int descriptor, void *data)
{
	struct inventory *inventory = data;
	struct descriptor_state state = descriptors_state(descriptor);
	struct origin origin = descriptors_origin(descriptor);
	struct trace_resource facts = { RESOURCE_DESCRIPTOR, .descriptor = descriptor };
	char buffer[PATH_MAX];
	struct text description = TEXT_OVER(buffer);

	if (holds(&inventory->listed, descriptor) || kept_file_is(descriptor))
		return;
	add_to_set(descriptor, &inventory->listed);
	facts.family = open_files_describe(descriptor, &description);
	if (descriptor <= 2 || (origin.site && !tree_is_own(origin.site)) || (state.is_open && state.is_in_stream))
		facts.owner = OWNER_PARENT;
	else if (!origin.site && is_runtimes(inventory->findings, descriptor, buffer))
		return;
	else if (!state.is_open && (holds(&inventory->in_glibc_streams, descriptor) ||
				    open_files_is_glibcs(descriptor, facts.family, buffer)))
		facts.owner = OWNER_LIBRARY;
	add(inventory->findings, facts, origin, buffer);
}

void inventory_take_others(struct findings *findings)
{
	struct inventory inventory = { findings };

	tracking_settle();
	if (tracking_judged_kinds & FINDING_THREADS && !glibc_each_thread(note_if_ended, &inventory.ended_threads))
		process_give_up("the C library's list of threads is damaged");
	handles_each(add_if_left, &inventory);
	if (tracking_judged_kinds & FINDING_DESCRIPTORS) {
		glibc_each_stream(add_to_set, &inventory.in_glibc_streams);
		if (!open_files_each(descriptors_highest(), add_descriptor, &inventory))
			process_give_up("its seccomp filter forbids listing its descriptors; allow fcntl");
	}
	map_free(&inventory.listed);
	map_free(&inventory.in_glibc_streams);
	map_free(&inventory.ended_threads);
}

void inventory_free(struct findings *findings)
{
	vector_free(&findings->resources);
	vector_free(&findings->descriptions);
	vector_free(&findings->held_mappings);
}
