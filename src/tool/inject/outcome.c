#include "tool/inject/outcome.h"

#include "tool/inject/causes.h"
#include "tool/inject/excerpt.h"
#include "tool/trace/trace.h"

#include <signal.h>
#include <string.h>

#define ADD(excerpt, type, record) excerpt_add(excerpt, type, &(record), sizeof(record), NULL, NULL)

void outcome_free_candidate(void *data)
{
	struct candidate *candidate = data;

	g_free(candidate->cause);
	g_byte_array_unref(candidate->trace);
	g_free(candidate);
}

static bool is_new(const struct outcome *outcome, const char *cause)
{
	for (unsigned i = 0; cause && i < outcome->candidates->len; i++)
		if (strcmp(((struct candidate *)outcome->candidates->pdata[i])->cause, cause) == 0)
			return false;
	return cause && !g_hash_table_contains(outcome->found, cause);
}

/* A process that has not failed itself may still be on the error path of one that has. */
static const struct context *failure_of(const struct outcome *outcome, const struct trace_view *view)
{
	const struct context *own = trace_view_context(view, view->trace->injected.site);

	return own ? own : outcome->call->context;
}

/* Takes the excerpt. */
static void add_candidate(struct outcome *outcome, const struct cause *cause, const struct stack *stack,
			  struct excerpt *excerpt, const struct context *failure)
{
	struct trace_injected injected = { outcome->call->key, excerpt_node(excerpt, failure),
					   .error = outcome->call->error,
					   .flags = INJECTED_FINDING | (outcome->has_timed_out ? INJECTED_HANG : 0) |
						    (cause->is_in_driver ? INJECTED_IN_DRIVER : 0) |
						    (cause->is_past_driver ? INJECTED_PAST_DRIVER : 0) };

	excerpt_add(excerpt, TRACE_INJECTED, &injected, sizeof injected, cause->identity, cause->functions);

	struct candidate candidate = { g_strdup(cause->identity), stack, excerpt_finish(excerpt) };

	g_ptr_array_add(outcome->candidates, g_memdup2(&candidate, sizeof candidate));
}

static struct trace_process as_checked(struct trace_process process)
{
	process.flags = (process.flags & PROCESS_FORKED) | PROCESS_REACHABLE | PROCESS_TRACKED;
	process.ending = process.ending == ENDING_SIGNAL ? ENDING_SIGNAL : ENDING_EXIT;
	return process;
}

static struct excerpt *start_excerpt(const struct trace_view *view, const struct occurrence *occurrence)
{
	const struct trace *trace = view->trace;
	g_autofree const char **tests = tests_of_nodes(view->model->symbols, trace);
	const char *test = tests_of_node(tests, trace, trace->injected.site);
	g_autoptr(GPtrArray) arguments = g_ptr_array_copy(trace->arguments, NULL, NULL);

	g_ptr_array_add(arguments, NULL);
	struct excerpt *excerpt =
		excerpt_new(as_checked(trace->process), trace->executable, trace->directory, (char **)arguments->pdata,
			    test ? test : tests_of_node(tests, trace, occurrence->node));

	ADD(excerpt, TRACE_RUNNERS, trace->runners);
	for (unsigned i = 0; i < trace->suppressions->len; i++)
		excerpt_add(excerpt, TRACE_SUPPRESSIONS, "", 0, trace->suppressions->pdata[i],
			    trace->suppression_files->pdata[i]);
	/* A library that left the stack by a tail call is in no frame. */
	for (unsigned i = 0; i < trace->modules->len; i++) {
		const struct trace_module *row = &g_array_index(trace->modules, struct trace_named_module, i).module;

		if (!(row->flags & MODULE_LEAKTRACE) && trace_view_module(view, row->id)->own_library)
			excerpt_module(excerpt, trace_view_module(view, row->id));
	}
	return excerpt;
}

static uint32_t copy_node(struct excerpt *excerpt, const struct trace_view *view, uint32_t node)
{
	return excerpt_node(excerpt, trace_view_context(view, node));
}

/* With all that is lost through it. */
static void copy_leak(struct excerpt *excerpt, const struct trace_view *view, const struct trace_retention_node *top,
		      struct trace_summary *summary)
{
	const GArray *rows = view->trace->retention_nodes;
	g_autoptr(GHashTable) copied = g_hash_table_new(NULL, NULL);

	for (unsigned i = (unsigned)trace_index(rows, top->id); i < rows->len; i++) {
		struct trace_retention_node row = g_array_index(rows, struct trace_retention_node, i);

		if (row.id != top->id &&
		    (row.kind != LEAK_INDIRECT || !g_hash_table_contains(copied, GUINT_TO_POINTER(row.parent))))
			continue;
		g_hash_table_add(copied, GUINT_TO_POINTER(row.id));
		row.parent = row.id == top->id ? 0 : row.parent;
		row.root = 0;
		row.site = copy_node(excerpt, view, row.site);
		amount_add(&summary->totals[row.kind], row.amount);
		ADD(excerpt, TRACE_RETENTION_NODES, row);
	}
}

static void copy_finding(struct excerpt *excerpt, const struct trace_view *view, const struct occurrence *occurrence,
			 struct trace_summary *summary)
{
	const struct trace_annotation *annotation = occurrence->row;

	if (occurrence->class < CLASS_OF_ERROR) {
		copy_leak(excerpt, view, occurrence->row, summary);
	} else if (occurrence->class < CLASS_OF_RESOURCE) {
		struct trace_error error = ((const struct trace_error_entry *)occurrence->row)->error;

		error.stack = copy_node(excerpt, view, error.stack);
		error.allocated = copy_node(excerpt, view, error.allocated);
		error.freed = copy_node(excerpt, view, error.freed);
		ADD(excerpt, TRACE_ERROR, error);
	} else if (occurrence->class < CLASS_OF_CRASH) {
		struct trace_resource resource = *(const struct trace_resource *)annotation->record;

		resource.site = copy_node(excerpt, view, resource.site);
		resource.scope = 0;
		excerpt_add(excerpt, TRACE_RESOURCE, &resource, sizeof resource, annotation->name, NULL);
	} else {
		struct trace_crash crash = *(const struct trace_crash *)annotation->record;

		crash.stack = copy_node(excerpt, view, crash.stack);
		ADD(excerpt, TRACE_CRASH, crash);
	}
}

static enum cause_sort sort_of(const struct outcome *outcome, const struct trace_view *view,
			       const struct occurrence *occurrence)
{
	const struct context *replaced = trace_view_context(view, view->trace->injected.replaced);

	if (outcome->has_timed_out)
		return CAUSE_HANG;
	if (occurrence->class < CLASS_OF_ERROR)
		return replaced == trace_view_context(view, occurrence->node) ? CAUSE_REPLACED : CAUSE_LEFT_BEHIND;
	return occurrence->class < CLASS_OF_RESOURCE || occurrence->class == CLASS_OF_CRASH ? CAUSE_FAULT
											    : CAUSE_LEFT_BEHIND;
}

/* An occurrence that the first run did not have. */
struct new_finding {
	const struct occurrence *occurrence;
	struct cause cause;
};

static void clear_new_finding(void *finding)
{
	causes_clear(&((struct new_finding *)finding)->cause);
}

static void add_new_finding(GArray *new_findings, const struct outcome *outcome, const struct trace_view *view,
			    const struct occurrence *occurrence)
{
	struct new_finding finding = {
		occurrence,
		causes_find(view->model->contexts, outcome->fingerprints, sort_of(outcome, view, occurrence),
			    outcome->has_timed_out ? CLASS_OF_HANG : occurrence->class,
			    trace_view_context(view, occurrence->node), failure_of(outcome, view))
	};

	g_array_append_val(new_findings, finding);
}

/* One error path may leave several things behind. */
static void consider(struct outcome *outcome, const struct trace_view *view, const struct new_finding *first,
		     const struct new_finding *end)
{
	if (!is_new(outcome, first->cause.identity))
		return;
	struct excerpt *excerpt = start_excerpt(view, first->occurrence);
	struct trace_summary summary = { 0 };
	bool takes_all = sort_of(outcome, view, first->occurrence) == CAUSE_LEFT_BEHIND && !first->cause.is_in_driver;

	for (const struct new_finding *each = first; each < end && (takes_all || each == first); each++)
		if (!g_strcmp0(each->cause.identity, first->cause.identity))
			copy_finding(excerpt, view, each->occurrence, &summary);
	ADD(excerpt, TRACE_SUMMARY, summary);
	add_candidate(outcome, &first->cause,
		      contexts_stack(view->model->contexts, trace_view_context(view, first->occurrence->node)), excerpt,
		      failure_of(outcome, view));
}

static int signal_of(const struct occurrence *crash)
{
	return ((const struct trace_crash *)((const struct trace_annotation *)crash->row)->record)->signal;
}

/* By abort, or by exit from a place where no process of the first run ended. A return from main has no such place. */
static bool gives_up(const struct outcome *outcome, const struct trace_view *view, const struct occurrence *occurrence)
{
	if (occurrence->class != CLASS_OF_EXIT && occurrence->class != CLASS_OF_CRASH)
		return false;
	const struct stack *stack = contexts_stack(view->model->contexts, trace_view_context(view, occurrence->node));

	if (survey_has_seen(outcome->survey, view, occurrence))
		return false;
	return occurrence->class == CLASS_OF_EXIT ? !stack_is_of_runtime(stack)
						  : injection_is_giving_up(signal_of(occurrence), stack);
}

static bool is_new_crash(const struct outcome *outcome, const struct trace_view *view,
			 const struct occurrence *occurrence)
{
	return occurrence->class == CLASS_OF_CRASH && !survey_has_seen(outcome->survey, view, occurrence) &&
	       !gives_up(outcome, view, occurrence);
}

static bool is_wanted_leak(const struct trace_view *view, const struct occurrence *occurrence)
{
	unsigned kind = ((const struct trace_retention_node *)occurrence->row)->kind;

	return kind == LEAK_DEFINITE || (kind != LEAK_INDIRECT && view->model->options->fail_on & 1U << kind);
}

/* A process that crashes or gives up has no chance to release anything, and the compiler drops the pointers. */
static bool counts(const struct trace_view *view, const struct occurrence *occurrence, bool gave_up, bool has_finished)
{
	if (occurrence->class < CLASS_OF_ERROR)
		return has_finished && is_wanted_leak(view, occurrence);
	if (occurrence->class < CLASS_OF_RESOURCE)
		return true;
	return occurrence->class < CLASS_OF_CRASH ? has_finished : occurrence->class == CLASS_OF_CRASH && !gave_up;
}

/* The supervisor has sent it this signal. */
static bool shows_hang(const struct trace_view *view, const struct occurrence *occurrence)
{
	return occurrence->class == CLASS_OF_CRASH && signal_of(occurrence) == SIGABRT && view->trace->injected.key;
}

void outcome_observe(void *data, const struct trace_view *view)
{
	struct outcome *outcome = data;

	if (view->trace->unchecked->len || !g_hash_table_contains(outcome->survey->gated, view->trace->executable))
		return;
	g_autoptr(GArray) occurrences = survey_occurrences(view->trace);
	g_autoptr(GArray) new_findings = g_array_new(false, false, sizeof(struct new_finding));
	const struct occurrence *first = (const void *)occurrences->data;
	bool gave_up = false, has_crashed = false;

	for (unsigned i = 0; !outcome->has_timed_out && i < occurrences->len; i++) {
		gave_up |= gives_up(outcome, view, &first[i]);
		has_crashed |= is_new_crash(outcome, view, &first[i]);
	}
	/* The program's handler of a fault may exit, or jump to the next test. */
	gave_up &= !has_crashed;

	bool has_finished = !gave_up && !has_crashed && view->trace->process.ending == ENDING_EXIT;

	outcome->gave_up |= gave_up;
	outcome->is_cut_short |= !has_finished;
	outcome->is_checked |= view->trace->injected.key &&
			       (has_finished || has_crashed || view->trace->process.ending == ENDING_FAULT);
	g_array_set_clear_func(new_findings, clear_new_finding);
	for (unsigned i = 0; i < occurrences->len; i++)
		if (outcome->has_timed_out ? shows_hang(view, &first[i])
					   : counts(view, &first[i], gave_up, has_finished) &&
						     !survey_has_seen(outcome->survey, view, &first[i]))
			add_new_finding(new_findings, outcome, view, &first[i]);
	for (unsigned i = 0; i < new_findings->len; i++)
		consider(outcome, view, &g_array_index(new_findings, struct new_finding, i),
			 &g_array_index(new_findings, struct new_finding, new_findings->len));
}

/* The process that hangs may be another than the one that failed, or may block the signal that asks for its stack. */
void outcome_conclude(struct outcome *outcome, struct model *model)
{
	const struct call *call = outcome->call;

	if (!outcome->has_timed_out)
		return;
	struct cause cause = causes_find(model->contexts, outcome->fingerprints, CAUSE_HANG, CLASS_OF_HANG,
					 call->context, call->context);

	if (!is_new(outcome, cause.identity))
		return causes_clear(&cause);
	struct excerpt *excerpt = excerpt_new(as_checked(call->process->record), call->process->executable,
					      call->process->directory, call->process->command, NULL);
	struct trace_crash crash = { SIGKILL };
	struct trace_summary summary = { 0 };

	ADD(excerpt, TRACE_CRASH, crash);
	ADD(excerpt, TRACE_SUMMARY, summary);
	add_candidate(outcome, &cause, NULL, excerpt, call->context);
	causes_clear(&cause);
}
