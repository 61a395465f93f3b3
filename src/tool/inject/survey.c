#include "tool/inject/survey.h"

#include "common/injection_format.h"
#include "tool/base/table.h"
#include "tool/model/roles.h"
#include "tool/trace/trace.h"

struct survey *survey_new(void)
{
	struct survey survey = { g_array_new(false, false, sizeof(struct call)), table_new(NULL),
				 g_hash_table_new(g_str_hash, g_str_equal) };

	return g_memdup2(&survey, sizeof survey);
}

void survey_free(struct survey *survey)
{
	g_array_unref(survey->calls);
	g_hash_table_unref(survey->occurrences);
	g_hash_table_unref(survey->gated);
	g_free(survey);
}

static const struct trace_launch_and_exit *launch_and_exit_of(const struct trace *trace)
{
	return trace_next_record(trace, TRACE_LAUNCH_AND_EXIT, sizeof(struct trace_launch_and_exit), &(size_t){ 0 });
}

static void add_occurrence(GArray *occurrences, unsigned class, uint32_t node, const void *row)
{
	struct occurrence occurrence = { class, node, row };

	if (node)
		g_array_append_val(occurrences, occurrence);
}

GArray *survey_occurrences(const struct trace *trace)
{
	GArray *occurrences = g_array_new(false, false, sizeof(struct occurrence));
	const struct trace_launch_and_exit *ending = launch_and_exit_of(trace);

	add_occurrence(occurrences, CLASS_OF_EXIT, ending ? ending->exit : 0, NULL);
	for (unsigned i = 0; i < trace->errors->len; i++) {
		const struct trace_error_entry *row = &g_array_index(trace->errors, struct trace_error_entry, i);

		add_occurrence(occurrences, CLASS_OF_ERROR + row->error.kind,
			       row->error.stack ? row->error.stack : row->error.allocated, row);
	}
	for (unsigned i = 0; i < trace->annotations->len; i++) {
		const struct trace_annotation *row = &g_array_index(trace->annotations, struct trace_annotation, i);
		const struct trace_resource *resource = row->record;

		if (row->type == TRACE_CRASH)
			add_occurrence(occurrences, CLASS_OF_CRASH, ((const struct trace_crash *)row->record)->stack,
				       row);
		if (row->type == TRACE_RESOURCE && resource->owner == OWNER_PROGRAM)
			add_occurrence(occurrences, CLASS_OF_RESOURCE + resource->kind, resource->site, row);
	}
	for (unsigned i = 0; i < trace->retention_nodes->len; i++) {
		const struct trace_retention_node *row =
			&g_array_index(trace->retention_nodes, struct trace_retention_node, i);

		add_occurrence(occurrences, CLASS_OF_LEAK + (row->kind == LEAK_INDIRECT ? LEAK_DEFINITE : row->kind),
			       row->site, row);
	}
	return occurrences;
}

static struct key key_of(const struct trace_view *view, const struct occurrence *occurrence)
{
	return KEY(occurrence->class,
		   contexts_stack(view->model->contexts, trace_view_context(view, occurrence->node)));
}

/* A program that handles faults in an ordinary run may do so anywhere. */
static struct key key_of_caught_faults(const struct trace_view *view)
{
	return KEY(CLASS_OF_CRASH, symbols_intern(view->model->symbols, view->trace->executable));
}

bool survey_has_seen(const struct survey *survey, const struct trace_view *view, const struct occurrence *occurrence)
{
	const struct trace_launch_and_exit *ending = launch_and_exit_of(view->trace);

	if (occurrence->class == CLASS_OF_CRASH && ending && ending->has_caught_fault &&
	    table_find(survey->occurrences, key_of_caught_faults(view)))
		return true;
	return table_find(survey->occurrences, key_of(view, occurrence));
}

void survey_observe(void *data, const struct trace_view *view)
{
	struct survey *survey = data;
	const struct trace_launch_and_exit *origin = launch_and_exit_of(view->trace);
	g_autoptr(GArray) occurrences = survey_occurrences(view->trace);
	const struct trace_call *record;

	for (size_t at = 0; origin && (record = trace_next_record(view->trace, TRACE_CALL, sizeof *record, &at));) {
		struct call call = { record->key, record->error, trace_view_context(view, record->site), view->process,
				     origin->launch };

		if (call.context)
			g_array_append_val(survey->calls, call);
	}
	if (origin && origin->has_caught_fault)
		table_put(survey->occurrences, key_of_caught_faults(view), survey);
	for (unsigned i = 0; i < occurrences->len; i++) {
		const struct occurrence *occurrence = &g_array_index(occurrences, struct occurrence, i);

		/* A profile has thousands of these, and each would have to be symbolised. */
		if (occurrence->class != CLASS_OF_LEAK + LEAK_REACHABLE ||
		    view->model->options->fail_on & FINDING_REACHABLE)
			table_put(survey->occurrences, key_of(view, occurrence), survey);
	}
}

/* It is the program's unless the innermost code outside the libraries is a framework's, or all is the C library's. */
static bool is_the_programs(const struct stack *stack)
{
	bool leaves_runtime = false;

	for (unsigned i = 0; i < stack->count; i++) {
		enum role role = roles_of(stack->frames[i]);

		if (role != ROLE_LIBRARY)
			return role == ROLE_OWN;
		leaves_runtime |= !roles_is_language_runtime(stack->frames[i]->module);
	}
	return leaves_runtime;
}

/* From the marked frame outwards, so that a helper's callers count as sites. */
static unsigned distinct_depth_of(const struct stack *stack, GHashTable *paths)
{
	const struct frame *origin = stack_origin_frame(stack);
	uint64_t path = (uintptr_t)stack->heap_function;
	unsigned first = 0, depth = G_MAXUINT;

	while (stack->frames[first] != origin)
		first++;
	for (unsigned i = first; i < stack->count; i++) {
		const struct frame *frame = stack->frames[i];

		path = table_mix(table_mix(path, (uintptr_t)frame->module), frame->offset);
		if (g_hash_table_add(paths, (void *)(uintptr_t)path))
			depth = MIN(depth, i - first);
	}
	return depth;
}

static int by_distinct_depth(const void *first, const void *second)
{
	return -table_descending(((const struct call *)first)->distinct_depth,
				 ((const struct call *)second)->distinct_depth);
}

void survey_choose(struct survey *survey, struct model *model, bool allocations, bool others)
{
	g_autoptr(GArray) all = survey->calls;
	g_autoptr(GHashTable) keys = table_new(NULL);
	g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < model->processes->len; i++)
		if (process_is_gated(model->processes->pdata[i]))
			g_hash_table_add(survey->gated, ((struct process *)model->processes->pdata[i])->executable);
	survey->calls = g_array_new(false, false, sizeof(struct call));
	for (unsigned i = 0; i < all->len; i++) {
		struct call call = g_array_index(all, struct call, i);

		if (!process_is_gated(call.process) || !(call.key & KEY_IS_OF_IO ? others : allocations) ||
		    table_find(keys, KEY(call.key)) || !is_the_programs(contexts_stack(model->contexts, call.context)))
			continue;
		table_put(keys, KEY(call.key), survey);
		call.distinct_depth = distinct_depth_of(contexts_stack(model->contexts, call.context), paths);
		g_array_append_val(survey->calls, call);
	}
	/* This sort is stable. */
	g_array_sort(survey->calls, by_distinct_depth);
}
