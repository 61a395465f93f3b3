/* Validates the references and ranges in a trace, so that merging need not. */
#include "tool/trace/trace.h"

#include "tool/base/table.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Every row that has an id starts with it. */
static int by_id(const void *left, const void *right)
{
	return -table_descending(*(const uint32_t *)left, *(const uint32_t *)right);
}

static uint32_t id_at(const GArray *rows, size_t index)
{
	return *(const uint32_t *)(const void *)(rows->data + index * g_array_get_element_size((GArray *)rows));
}

int trace_index(const GArray *rows, uint32_t id)
{
	size_t size = g_array_get_element_size((GArray *)rows);

	if (!id || !rows->len)
		return TRACE_ABSENT;
	if (id <= rows->len && id_at(rows, id - 1) == id)
		return (int)id - 1;
	const char *row = bsearch(&id, rows->data, rows->len, size, by_id);

	return row ? (int)((size_t)(row - rows->data) / size) : TRACE_ABSENT;
}

static bool ids_ascend(const GArray *rows)
{
	for (unsigned i = 0; i < rows->len; i++)
		if (id_at(rows, i) <= (i ? id_at(rows, i - 1) : 0))
			return false;
	return true;
}

static bool sort_by_id(GArray *rows)
{
	if (ids_ascend(rows))
		return true;
	g_array_sort(rows, by_id);
	return ids_ascend(rows);
}

static bool exists(const GArray *rows, uint32_t id)
{
	return trace_index(rows, id) != TRACE_ABSENT;
}

static bool optional(const GArray *rows, uint32_t id)
{
	return !id || exists(rows, id);
}

static bool module_is_valid(const struct trace *trace G_GNUC_UNUSED, const void *row)
{
	const struct trace_module *module = row;

	return module->build_id_size <= sizeof module->build_id;
}

static bool frame_is_valid(const struct trace *trace, const void *row)
{
	const struct trace_frame *frame = row;

	return frame->kind <= FRAME_SCRIPT && optional(trace->modules, frame->module) &&
	       (frame->kind != FRAME_FUNCTION || frame->value < HEAP_FUNCTIONS) &&
	       (frame->kind != FRAME_SCRIPT || exists(trace->scripts, frame->id));
}

static bool thread_is_valid(const struct trace *trace G_GNUC_UNUSED, const void *row)
{
	const struct trace_thread *thread = row;

	return memchr(thread->name, '\0', sizeof thread->name) != NULL;
}

static bool node_is_valid(const struct trace *trace, const void *row)
{
	const struct trace_node *node = row;

	return node->parent < node->id && optional(trace->nodes, node->parent) && exists(trace->frames, node->frame) &&
	       optional(trace->threads, node->thread);
}

static bool counters_are_valid(const struct trace *trace, const void *row)
{
	return exists(trace->nodes, ((const struct trace_counters *)row)->site);
}

static bool change_is_valid(const struct trace *trace, const void *row)
{
	return exists(trace->nodes, ((const struct trace_change *)row)->site);
}

static bool root_is_valid(const struct trace *trace, const void *row)
{
	const struct trace_root *root = row;

	return root->kind <= ROOT_REGION && optional(trace->modules, root->module);
}

static bool retention_node_is_valid(const struct trace *trace, const void *row)
{
	const struct trace_retention_node *node = row;

	return node->parent < node->id && optional(trace->retention_nodes, node->parent) &&
	       optional(trace->roots, node->root) && exists(trace->nodes, node->site) && node->kind < LEAK_KINDS;
}

static bool link_is_valid(const struct trace *trace, const void *row)
{
	const struct trace_link *link = row;

	return exists(trace->retention_nodes, link->retention_node) && exists(trace->nodes, link->site);
}

static bool error_is_valid(const struct trace *trace, const void *row)
{
	const struct trace_error_entry *entry = row;
	const struct trace_error *error = &entry->error;

	for (size_t i = 0; i < entry->event_count; i++)
		if (!optional(trace->nodes, entry->events[i].site))
			return false;
	return error->kind < ERROR_KINDS && error->access < ERROR_ACCESSES && error->place <= PLACE_MODULE &&
	       optional(trace->nodes, error->stack) && optional(trace->nodes, error->allocated) &&
	       optional(trace->nodes, error->freed);
}

static bool resource_is_valid(const struct trace *trace, const struct trace_resource *resource)
{
	return resource->kind < RESOURCE_KINDS && resource->owner < OWNERS && optional(trace->nodes, resource->site);
}

static bool held_mapping_is_valid(const struct trace *trace, const struct trace_held_mapping *mapping)
{
	for (size_t i = 0; i < MAPPING_HOLDERS; i++)
		if (!optional(trace->nodes, mapping->holders[i]))
			return false;
	return exists(trace->nodes, mapping->site) && optional(trace->roots, mapping->root);
}

static bool annotation_is_valid(const struct trace *trace, const void *row)
{
	const struct trace_annotation *annotation = row;
	const struct trace_crash *crash = annotation->record;

	if (annotation->type == TRACE_RESOURCE)
		return resource_is_valid(trace, annotation->record);
	if (annotation->type == TRACE_HELD_MAPPING)
		return held_mapping_is_valid(trace, annotation->record);
	return annotation->type != TRACE_CRASH ||
	       (crash->signal > 0 && crash->signal < NSIG && optional(trace->nodes, crash->stack));
}

/* Ordered so that each array refers only to itself and to those before it. */
static const struct rule {
	size_t offset;
	bool has_ids;
	bool (*is_valid)(const struct trace *trace, const void *row);
	const char *problem;
} rules[] = {
	{ offsetof(struct trace, modules), true, module_is_valid, "a module is invalid" },
	{ offsetof(struct trace, scripts), true, NULL, "a script frame is invalid" },
	{ offsetof(struct trace, frames), true, frame_is_valid, "a frame is invalid" },
	{ offsetof(struct trace, threads), true, thread_is_valid, "a thread is invalid" },
	{ offsetof(struct trace, nodes), true, node_is_valid, "a node of the context tree is invalid" },
	{ offsetof(struct trace, counters), false, counters_are_valid, "counters refer to no node" },
	{ offsetof(struct trace, changes), false, change_is_valid, "a site's growth refers to no node" },
	{ offsetof(struct trace, roots), true, root_is_valid, "a root is invalid" },
	{ offsetof(struct trace, retention_nodes), true, retention_node_is_valid, "a retention node is invalid" },
	{ offsetof(struct trace, links), false, link_is_valid, "a link between retention nodes is invalid" },
	{ offsetof(struct trace, errors), false, error_is_valid, "a heap error is invalid" },
	{ offsetof(struct trace, annotations), false, annotation_is_valid, "a resource or a crash is invalid" },
};

const char *trace_check(struct trace *trace)
{
	if (trace->process.ending > ENDING_UNSCANNED)
		return "the process ends in an unknown way";
	for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
		GArray *rows = G_STRUCT_MEMBER(GArray *, trace, rule->offset);
		size_t size = g_array_get_element_size(rows);

		if (rule->has_ids && !sort_by_id(rows))
			return rule->problem;
		for (size_t i = 0; rule->is_valid && i < rows->len; i++)
			if (!rule->is_valid(trace, rows->data + i * size))
				return rule->problem;
	}
	return NULL;
}
