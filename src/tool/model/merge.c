#include "tool/model/merge.h"

#include "tool/base/table.h"
#include "tool/model/annotations.h"
#include "tool/model/breakdown.h"
#include "tool/model/memory.h"
#include "tool/model/profile.h"
#include "tool/model/roles.h"
#include "tool/trace/trace.h"

#include <string.h>

/* The model's objects for the rows of one trace, in arrays parallel to the trace's. */
struct merge {
	struct model *model;
	struct process *process;
	const struct trace *trace;
	const struct module **modules;
	const struct context **contexts;
	const struct suppression **suppressions; /* one for each retention node */
	const char **tests;
};

#define ROW(rows, type, id) (&g_array_index(rows, type, trace_index(rows, id)))

static bool is_own_library(const struct trace_named_module *row)
{
	return !(row->module.flags & (MODULE_EXECUTABLE | MODULE_LEAKTRACE | MODULE_VIRTUAL)) &&
	       !symbols_is_system_path(row->path);
}

static const struct module *module_of(struct merge *merge, uint32_t id)
{
	int index = trace_index(merge->trace->modules, id);

	if (index == TRACE_ABSENT)
		return NULL;
	if (!merge->modules[index]) {
		const struct trace_named_module *row =
			&g_array_index(merge->trace->modules, struct trace_named_module, index);
		struct module *module = symbols_module(merge->model->symbols, row->path, row->module.build_id,
						       row->module.build_id_size);

		module->is_virtual = row->module.flags & MODULE_VIRTUAL;
		module->was_unloaded |= (row->module.flags & MODULE_UNLOADED) != 0;
		module->own_library = is_own_library(row);
		module->last_used =
			MIN(module->last_used, merge->trace->process.start_time + merge->trace->process.duration);
		merge->modules[index] = module;
	}
	return merge->modules[index];
}

static const struct context *enter(struct merge *merge, const struct context *caller, uint32_t frame_id)
{
	const struct trace *trace = merge->trace;
	const struct trace_frame *frame = ROW(trace->frames, struct trace_frame, frame_id);
	struct location location = { .kind = frame->kind };

	if (frame->kind == FRAME_SCRIPT) {
		const struct trace_named_script *script = ROW(trace->scripts, struct trace_named_script, frame_id);

		location.function = symbols_intern(merge->model->symbols, script->function);
		location.file = symbols_intern(merge->model->symbols, script->file);
		location.value = script->script.line;
	} else if (frame->kind == FRAME_FUNCTION) {
		location.value = frame->value;
	} else if (frame->kind == FRAME_CALL || frame->kind == FRAME_INSTRUCTION) {
		if (frame->module &&
		    ROW(trace->modules, struct trace_named_module, frame->module)->module.flags & MODULE_LEAKTRACE)
			return caller;
		location.module = module_of(merge, frame->module);
		location.value = frame->value;
	}
	return contexts_enter(merge->model->contexts, caller, &location);
}

/* Only nodes that something refers to become contexts. Id 0 gives NULL, and no other does. */
static const struct context *context_of(struct merge *merge, uint32_t id)
{
	const GArray *nodes = merge->trace->nodes;
	int index = trace_index(nodes, id);

	if (index == TRACE_ABSENT || merge->contexts[index])
		return index == TRACE_ABSENT ? NULL : merge->contexts[index];
	g_autoptr(GArray) path = g_array_new(false, false, sizeof index);

	for (; index != TRACE_ABSENT && !merge->contexts[index];
	     index = trace_index(nodes, g_array_index(nodes, struct trace_node, index).parent))
		g_array_append_val(path, index);
	const struct context *context = index == TRACE_ABSENT ? NULL : merge->contexts[index];

	for (unsigned i = path->len; i--;) {
		index = g_array_index(path, int, i);
		context = enter(merge, context, g_array_index(nodes, struct trace_node, index).frame);
		merge->contexts[index] = context;
	}
	return context ? context
		       : contexts_enter(merge->model->contexts, NULL, &(struct location){ .kind = FRAME_OMITTED });
}

static const struct thread *thread_of(struct merge *merge, const struct trace_thread *row)
{
	struct thread thread = { row->id, symbols_intern(merge->model->symbols, row->name), row->tid };

	return profile_thread(merge->model->profile, &thread);
}

static struct site *site_of(struct merge *merge, uint32_t id)
{
	uint32_t thread_id = ROW(merge->trace->nodes, struct trace_node, id)->thread;
	struct site wanted = { .context = context_of(merge, id) };

	if (thread_id)
		wanted.thread = thread_of(merge, ROW(merge->trace->threads, struct trace_thread, thread_id));
	return profile_site(merge->model->profile, &wanted);
}

static const struct root *root_of(struct merge *merge, uint32_t id)
{
	if (!id)
		return NULL;
	const struct trace_root *row = ROW(merge->trace->roots, struct trace_root, id);
	struct root root = { row->kind, module_of(merge, row->module), row->kind == ROOT_GLOBAL ? row->address : 0,
			     row->tid };

	for (unsigned i = 0; row->tid && i < merge->trace->threads->len; i++)
		if (g_array_index(merge->trace->threads, struct trace_thread, i).tid == row->tid)
			root.thread = thread_of(merge, &g_array_index(merge->trace->threads, struct trace_thread, i));
	return profile_root(merge->model->profile, &root);
}

static const struct trace_retention_node *retention_node_at(const struct merge *merge, unsigned index)
{
	return &g_array_index(merge->trace->retention_nodes, struct trace_retention_node, index);
}

/*
 * An indirect node inherits the suppression of its parent, unless a reported leak also points to blocks of its site.
 * Undoing one inheritance can undo others, so this repeats until nothing changes.
 */
static void inherit_suppressions(struct merge *merge)
{
	const struct trace *trace = merge->trace;
	size_t count = trace->retention_nodes->len;
	g_autofree const struct suppression **own =
		g_memdup2((const void *)merge->suppressions, count * sizeof(void *));
	g_autoptr(GHashTable) shared_sites = g_hash_table_new(NULL, NULL);

	for (bool changed = true; changed;) {
		for (unsigned i = 0; i < count; i++) {
			const struct trace_retention_node *row = retention_node_at(merge, i);
			int parent = trace_index(trace->retention_nodes, row->parent);
			bool inherits = !own[i] && parent != TRACE_ABSENT &&
					retention_node_at(merge, (unsigned)parent)->kind != LEAK_REACHABLE &&
					!g_hash_table_contains(shared_sites, GUINT_TO_POINTER(row->site));

			merge->suppressions[i] = inherits ? merge->suppressions[parent] : own[i];
		}
		changed = false;
		for (unsigned i = 0; i < trace->links->len; i++) {
			const struct trace_link *link = &g_array_index(trace->links, struct trace_link, i);

			if (!merge->suppressions[trace_index(trace->retention_nodes, link->retention_node)])
				changed |= g_hash_table_add(shared_sites, GUINT_TO_POINTER(link->site));
		}
	}
}

static void suppress_retention_nodes(struct merge *merge)
{
	const struct suppressor *suppressor = &merge->model->suppressor;
	const struct options *options = merge->model->options;
	struct totals *totals = &merge->process->totals;
	bool any = false;

	if (!suppressor->self)
		return;
	for (unsigned i = 0; i < merge->trace->retention_nodes->len; i++) {
		const struct trace_retention_node *row = retention_node_at(merge, i);

		/* Otherwise the totals would depend on whether an output happens to need the reachable nodes. */
		if (row->kind != LEAK_REACHABLE || (options_shown(options) | options->fail_on) & FINDING_REACHABLE)
			merge->suppressions[i] = suppressor->match_leak(suppressor->self, merge->process,
									context_of(merge, row->site), row->kind);
		any |= merge->suppressions[i] != NULL;
	}
	if (any)
		inherit_suppressions(merge);
	for (unsigned i = 0; i < merge->trace->retention_nodes->len; i++) {
		const struct trace_retention_node *row = retention_node_at(merge, i);

		if (merge->suppressions[i]) {
			totals->kinds[row->kind] = amount_less(totals->kinds[row->kind], row->amount);
			amount_add(&totals->suppressed, row->amount);
		}
	}
}

static void merge_pointers(const struct trace *trace, struct retention_node **merged)
{
	size_t position = 0;
	const struct trace_pointer *pointers = trace_next_record(trace, TRACE_POINTERS, 0, &position);

	for (size_t i = 0; pointers && i < trace_record_size(pointers) / sizeof *pointers; i++) {
		int index = trace_index(trace->retention_nodes, pointers[i].retention_node);

		if (index != TRACE_ABSENT && merged[index]->pointer.retention_node)
			merged[index]->pointer.inherited += pointers[i].inherited;
		else if (index != TRACE_ABSENT)
			merged[index]->pointer = pointers[i];
	}
}

static void merge_variables(const struct merge *merge, struct retention_node **merged)
{
	const size_t header = offsetof(struct trace_variable, name);
	size_t position = 0;

	for (const struct trace_variable *row;
	     (row = trace_next_record(merge->trace, TRACE_VARIABLE, header, &position));) {
		int index = trace_index(merge->trace->retention_nodes, row->retention_node);
		g_autofree char *name =
			g_utf8_make_valid(row->name, (gssize)strnlen(row->name, trace_record_size(row) - header));

		if (index != TRACE_ABSENT && *name && !merged[index]->variable)
			merged[index]->variable = symbols_intern(merge->model->symbols, name);
	}
}

static void merge_retention_nodes(struct merge *merge)
{
	const GArray *rows = merge->trace->retention_nodes;
	struct retention_node **merged = g_new(struct retention_node *, rows->len);

	for (unsigned i = 0; i < rows->len; i++) {
		const struct trace_retention_node *row = retention_node_at(merge, i);
		struct retention_node wanted = { .parent = row->parent ? merged[trace_index(rows, row->parent)] : NULL,
						 .root = root_of(merge, row->root),
						 .context = context_of(merge, row->site),
						 .kind = row->kind,
						 .suppression = merge->suppressions[i],
						 .injection = merge->process->injection };
		struct retention_node *node = merged[i] = profile_retention_node(merge->model->profile, &wanted);

		amount_add(&node->amount, row->amount);
		amount_add(&node->estimate, row->estimate);
		process_set_add(&node->seen_in, merge->process);
		tests_add(&node->tests, tests_of_node(merge->tests, merge->trace, row->site), merge->process,
			  row->estimate.blocks ? row->estimate : row->amount);
		if (!node->suppression)
			amount_add(&site_of(merge, row->site)->held[row->kind], row->estimate);
	}
	merge_pointers(merge->trace, merged);
	merge_variables(merge, merged);
	g_free((void *)merged);
}

static void merge_counters(struct merge *merge)
{
	for (unsigned i = 0; i < merge->trace->counters->len; i++) {
		const struct trace_counters *row = &g_array_index(merge->trace->counters, struct trace_counters, i);
		struct site *site = site_of(merge, row->site);

		amount_add(&site->allocated, row->allocated);
		amount_add(&site->freed, row->freed);
		figure_add(&site->peak_blocks, row->peak_blocks);
		figure_add(&site->peak_bytes, row->peak_bytes);
		site->short_lived += row->short_lived;
	}
}

/* A program's own operator new may call malloc while the library's operator delete frees, or the other way round. */
static bool is_in_own_operator(struct merge *merge, const struct context *site)
{
	g_autoptr(GPtrArray) frames = contexts_whole_stack(merge->model->contexts, site, false);

	for (unsigned i = 0; i < frames->len; i++) {
		const struct frame *frame = frames->pdata[i];

		if (frame->name && (strstr(frame->name, "operator new") || strstr(frame->name, "operator delete")))
			return true;
		if (!frame->inlined && !frame->tail_call)
			break;
	}
	return false;
}

static GArray *events_of(struct merge *merge, const struct trace_error_entry *row)
{
	GArray *events = g_array_new(false, false, sizeof(struct heap_event));

	for (const struct trace_event *event = row->events; event < row->events + row->event_count; event++) {
		struct heap_event merged = { event->address, event->size, context_of(merge, event->site),
					     event->is_free };

		g_array_append_val(events, merged);
	}
	return events;
}

/* The C library's string functions round a pointer down, and load a whole vector or several from there. */
static bool is_vector_load(const struct heap_error *error)
{
	enum { VECTOR_SIZE = 16, FURTHEST = 256 };
	const struct trace_error *record = &error->record;

	return record->kind == ERROR_USE_AFTER_FREE && record->access == ACCESS_READ &&
	       record->address < record->block && record->block - record->address < FURTHEST &&
	       record->address % VECTOR_SIZE == 0 && error->stack &&
	       roles_is_language_runtime(error->stack->location->module);
}

static void merge_error(struct merge *merge, const struct trace_error_entry *row)
{
	const struct suppressor *suppressor = &merge->model->suppressor;
	struct heap_error wanted = { .record = row->error,
				     .stack = context_of(merge, row->error.stack),
				     .allocated = context_of(merge, row->error.allocated),
				     .freed = context_of(merge, row->error.freed),
				     .injection = merge->process->injection };

	if (row->error.kind == ERROR_BAD_SIZE && !row->error.size && !row->error.address &&
	    merge->model->ignores_empty_realloc)
		return;
	if (row->error.kind == ERROR_MISMATCHED_FREE &&
	    (merge->model->ignores_mismatches || is_in_own_operator(merge, wanted.stack) ||
	     is_in_own_operator(merge, wanted.allocated)))
		return;
	/* bash closes the ends of each pipeline twice. The first run of `inject` tracks more than it reports. */
	if (row->error.access == ACCESS_CLOSE &&
	    (process_is_system_shell(merge->process) || !(merge->process->record.flags & FINDING_DESCRIPTORS)))
		return;
	if (model_suppresses(merge->model, merge->process))
		wanted.suppression = suppressor->match_error(suppressor->self, merge->process, &wanted);
	wanted.record.count = 0;
	wanted.is_vector_load = is_vector_load(&wanted);
	if (wanted.is_vector_load)
		wanted.record.address = wanted.record.block;

	struct heap_error *error = profile_error(merge->model->profile, &wanted);

	if (!error->events)
		error->events = events_of(merge, row);
	error->record.count += MAX(row->error.count, 1);
	process_set_add(&error->seen_in, merge->process);
	/* An overwrite that was found at exit belongs to the test that had the block. */
	tests_add(&error->tests,
		  tests_of_node(merge->tests, merge->trace, row->error.stack ? row->error.stack : row->error.allocated),
		  merge->process, (struct trace_amount){ MAX(row->error.count, 1) });
}

static void merge_findings(struct merge *merge)
{
	const GArray *errors = merge->trace->errors;

	if (merge->process->state == PROCESS_CHECKED)
		merge_retention_nodes(merge);
	merge_counters(merge);
	for (unsigned i = 0; i < errors->len; i++)
		merge_error(merge, &g_array_index(errors, struct trace_error_entry, i));
}

static const struct context *context_for_annotation(void *merge, uint32_t id)
{
	return context_of(merge, id);
}

static struct site *site_for_annotation(void *data, uint32_t id)
{
	struct merge *merge = data;
	struct site unknown = { contexts_enter(merge->model->contexts, NULL,
					       &(struct location){ .kind = FRAME_OMITTED }) };

	return id ? site_of(merge, id) : profile_site(merge->model->profile, &unknown);
}

static const struct module *module_for_annotation(void *merge, uint32_t id)
{
	return module_of(merge, id);
}

static const struct root *root_for_annotation(void *merge, uint32_t id)
{
	return root_of(merge, id);
}

static void number_sites(struct merge *merge)
{
	const struct trace *trace = merge->trace;

	for (unsigned i = 0; i < trace->nodes->len; i++) {
		const struct trace_node *node = &g_array_index(trace->nodes, struct trace_node, i);

		if (ROW(trace->frames, struct trace_frame, node->frame)->kind == FRAME_FUNCTION)
			table_put(merge->model->sites_by_number, KEY(merge->process->pid, node->id),
				  (void *)context_of(merge, node->id));
	}
}

const struct context *trace_view_context(const struct trace_view *view, uint32_t node)
{
	return context_of(view->merge, node);
}

const struct module *trace_view_module(const struct trace_view *view, uint32_t module)
{
	return module_of(view->merge, module);
}

static struct merge begin(struct model *model, struct process *process, const struct trace *trace)
{
	struct merge merge = { .model = model,
			       .process = process,
			       .trace = trace,
			       .tests = tests_of_nodes(model->symbols, trace),
			       .modules = g_new0(const struct module *, trace->modules->len),
			       .contexts = g_new0(const struct context *, trace->nodes->len),
			       .suppressions = g_new0(const struct suppression *, trace->retention_nodes->len) };

	/* A library that left the stack by a tail call is in no frame, and is needed to recover it. */
	for (unsigned i = 0; i < trace->modules->len; i++) {
		const struct trace_named_module *row = &g_array_index(trace->modules, struct trace_named_module, i);

		if (is_own_library(row))
			module_of(&merge, row->module.id);
	}
	return merge;
}

static void end(struct merge *merge, bool is_observed)
{
	const struct trace_observer *observer = &merge->model->observer;

	if (is_observed && observer->observe)
		observer->observe(observer->data,
				  &(struct trace_view){ merge->model, merge->trace, merge->process, merge });
	g_free((void *)merge->tests);
	g_free((void *)merge->modules);
	g_free((void *)merge->contexts);
	g_free((void *)merge->suppressions);
}

void merge_observe_trace(struct model *model, const struct trace *trace)
{
	struct merge merge = begin(model, NULL, trace);

	end(&merge, true);
}

void merge_trace(struct model *model, struct process *process, const struct trace *trace)
{
	struct merge merge = begin(model, process, trace);

	if (trace->injected.key)
		process->injection = injection_merge(model, trace, context_of(&merge, trace->injected.site));
	if (process->state == PROCESS_CHECKED) {
		memcpy(process->totals.kinds, trace->summary.totals, sizeof process->totals.kinds);
		suppress_retention_nodes(&merge);
	}
	if (process_is_gated(process)) {
		struct annotation_source source = { trace,
						    process,
						    merge.suppressions,
						    merge.tests,
						    context_for_annotation,
						    site_for_annotation,
						    root_for_annotation,
						    module_for_annotation,
						    &merge };

		merge_findings(&merge);
		annotations_merge(model, &source);
		if (!(trace->injected.flags & INJECTED_FINDING))
			breakdown_merge(model, &source);
		memory_merge(model->profile->memory, &source);
	}
	if (model->sites_by_number)
		number_sites(&merge);
	end(&merge, process_is_gated(process));
}
