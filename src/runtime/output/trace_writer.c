#include "runtime/output/trace_writer.h"

#include "common/attach_protocol.h"
#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/frameworks/frameworks.h"
#include "runtime/os/system.h"
#include "runtime/output/live_profile.h"
#include "runtime/record/errors.h"
#include "runtime/record/keep.h"
#include "runtime/record/test_roots.h"
#include "runtime/record/timeline.h"

#include <errno.h>

#define WRITE(...) RECORD(trace_stream_add, __VA_ARGS__)

/* The nodes and frames that the trace refers to, a bit each. `nodes` is NULL if it has no stacks. */
static struct {
	uint8_t *nodes, *frames;
	size_t size;
} selection;

static bool is_set(const uint8_t *bits, size_t index)
{
	return bits[index / 8] >> index % 8 & 1;
}

void trace_writer_select_stack(context_id id)
{
	for (; id && !is_set(selection.nodes, id); id = tree_node(id)->parent) {
		selection.nodes[id / 8] |= (uint8_t)(1 << id % 8);
		selection.frames[tree_node(id)->frame / 8] |= (uint8_t)(1 << tree_node(id)->frame % 8);
	}
}

static bool start_selection(void)
{
	size_t node_bytes = tree_end() / 8 + 1;

	selection.size = node_bytes + frames_end() / 8 + 1;
	selection.nodes = memory_map(selection.size);
	selection.frames = selection.nodes ? selection.nodes + node_bytes : NULL;
	return selection.nodes;
}

static void write_tests(void)
{
	const struct test_case *last = NULL;

	VECTOR_EACH (struct test_root, root, test_roots_list()) {
		struct trace_test facts = { root->node };
		const char *name = root->test == last ? "" : root->test->name;

		if (!is_set(selection.nodes, root->node))
			continue;
		WRITE(TRACE_TEST, PIECE(facts), STRING_PIECE(name));
		last = root->test;
	}
}

static void write_selection(void)
{
	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		records_thread(trace_stream_add, thread);
	for (frame_id id = 1; id < frames_end(); id++)
		if (is_set(selection.frames, id))
			records_frame(trace_stream_add, id);
	for (context_id id = CHUNK_NODES, end = tree_end(); id < end; id++)
		if (is_set(selection.nodes, id))
			records_node(trace_stream_add, id);
	write_tests();
	memory_unmap(selection.nodes, selection.size);
	selection.nodes = NULL;
}

static void write_text(enum trace_type type, const char *text)
{
	if (text)
		WRITE(type, STRING_PIECE(text));
}

static void write_process(const struct findings *findings)
{
	uint32_t flags = (findings->profile ? PROCESS_PROFILE : 0) |
			 (findings->retention.with_reachable ? PROCESS_REACHABLE : 0) | options_reported(&settings);

	records_process(trace_stream_add, (struct trace_process){ .duration = findings->age,
								  .ending = findings->ending,
								  .status = findings->status,
								  .flags = flags });
	WRITE(TRACE_SUMMARY, PIECE(findings->summary));
	if (frameworks_runners)
		WRITE(TRACE_RUNNERS, PIECE(frameworks_runners));
	for (size_t i = 0; process_notice(i); i++)
		write_text(TRACE_NOTICE, process_notice(i));
	write_text(TRACE_SUPPRESSIONS, findings->suppressions);
	if (findings->suppression_file_text)
		WRITE(TRACE_SUPPRESSIONS, STRING_PIECE(findings->suppression_file_text),
		      STRING_PIECE(findings->suppression_file));
	for (const struct module *module = modules_first(); module; module = module->next)
		records_module(trace_stream_add, module);
}

static void write_retention(const struct retention *retention)
{
	VECTOR_EACH (struct trace_root, root, &retention->roots)
		WRITE(TRACE_ROOTS, PIECE(*root));
	VECTOR_EACH (struct trace_retention_node, node, &retention->list) {
		WRITE(TRACE_RETENTION_NODES, PIECE(*node));
		trace_writer_select_stack(node->site);
	}
	VECTOR_EACH (struct trace_link, link, &retention->links)
		WRITE(TRACE_LINKS, PIECE(*link));
	VECTOR_EACH (struct trace_variable, variable, &retention->variables)
		WRITE(TRACE_VARIABLE, { variable, offsetof(struct trace_variable, name) },
		      STRING_PIECE(variable->name));
	if (retention->pointers.count)
		WRITE(TRACE_POINTERS,
		      { retention->pointers.items, retention->pointers.count * sizeof(struct trace_pointer) });
}

/* The command adds the process's resources to the trace, so it gets all stacks of the live profile. */
static void write_occupancy(const struct occupancy *occupancy)
{
	WRITE(TRACE_OCCUPANCY, PIECE(occupancy->totals));
	VECTOR_EACH (struct trace_pin, pin, &occupancy->pins) {
		pin->site = pin->site < CHUNK_NODES ? 0 : keep_site(pin->site);
		trace_writer_select_stack(pin->site);
	}
	if (occupancy->pins.count)
		WRITE(TRACE_PINS, { occupancy->pins.items, occupancy->pins.count * sizeof(struct trace_pin) });
	live_profile_each_node(trace_writer_select_stack);
}

static void write_errors(void)
{
	const struct error *errors = NULL;
	size_t count = errors_list(&errors);

	for (const struct error *error = errors; error < errors + count; error++) {
		WRITE(TRACE_ERROR, PIECE(error->facts), { error->events, error->event_count * sizeof *error->events });
		trace_writer_select_stack(error->facts.stack);
		trace_writer_select_stack(error->facts.allocated);
		trace_writer_select_stack(error->facts.freed);
		for (size_t i = 0; i < error->event_count; i++)
			trace_writer_select_stack(error->events[i].site);
	}
}

void trace_writer_add_resources(const struct findings *findings)
{
	VECTOR_EACH (struct resource, resource, &findings->resources) {
		WRITE(TRACE_RESOURCE, PIECE(resource->facts), STRING_PIECE(findings_description(findings, resource)));
		trace_writer_select_stack(resource->facts.site);
	}
	VECTOR_EACH (struct trace_held_mapping, mapping, &findings->held_mappings) {
		WRITE(TRACE_HELD_MAPPING, PIECE(*mapping));
		trace_writer_select_stack(mapping->site);
		for (size_t i = 0; i < MAPPING_HOLDERS; i++)
			trace_writer_select_stack(mapping->holders[i]);
	}
}

static void write_site_counters(const struct trace_counters *counts, void *unused)
{
	(void)unused;
	WRITE(TRACE_COUNTERS, PIECE(*counts));
	trace_writer_select_stack(counts->site);
}

/* Its sites have counters, so their stacks are selected already. */
static void write_growth(struct counters *counters)
{
	struct trace_growth facts = { counters_settle_growth(counters) };
	const struct vector *changes = &counters->growth.changes;

	if (facts.interval)
		WRITE(TRACE_GROWTH, PIECE(facts), { changes->items, changes->count * sizeof(struct trace_change) });
}

static void write_profile(uint64_t age)
{
	const struct trace_moment *moments = NULL;
	size_t count = timeline_read(age, &moments);

	if (count)
		WRITE(TRACE_TIMELINE, { moments, count * sizeof *moments });
	for (struct thread *thread = thread_first(); thread; thread = thread->next) {
		counters_each_site(&thread->counters, write_site_counters, NULL);
		write_growth(&thread->counters);
	}
}

bool trace_writer_begin(struct trace_sink sink, const struct findings *findings)
{
	trace_stream_begin(sink);
	write_process(findings);
	if (findings->crash.signal)
		WRITE(TRACE_CRASH, PIECE(findings->crash));
	if (!findings->stopped || !start_selection())
		return false;
	ASSERT_WORLD_STOPPED();
	write_retention(&findings->retention);
	if (findings->occupancy)
		write_occupancy(findings->occupancy);
	write_errors();
	trace_writer_select_stack(findings->crash.stack);
	if (findings->profile)
		write_profile(findings->age);
	return true;
}

int trace_writer_end(void)
{
	if (selection.nodes)
		write_selection();
	write_text(TRACE_UNCHECKED,
		   process.is_attached && !process_unchecked_reason() ? ATTACH_NO_VERDICT : process_unchecked_reason());
	return trace_stream_end();
}

int trace_write_captioned(int descriptor, const struct captioned_stack *stacks, size_t count)
{
	ASSERT_LOCKED();
	if (!start_selection())
		return -ENOMEM;
	trace_stream_begin((struct trace_sink){ system_write, descriptor });
	write_process(&(struct findings){ .ending = ENDING_UNSCANNED });
	for (const struct captioned_stack *stack = stacks; stack < stacks + count; stack++) {
		struct trace_captioned_stack facts = { stack->site };

		WRITE(TRACE_CAPTIONED_STACK, PIECE(facts), STRING_PIECE(stack->caption));
		trace_writer_select_stack(stack->site);
	}
	write_selection();
	return trace_stream_end();
}
