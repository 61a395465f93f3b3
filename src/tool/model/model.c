#include "tool/model/model.h"

#include "tool/base/table.h"
#include "tool/model/merge.h"
#include "tool/model/profile.h"
#include "tool/symbols/python_paths.h"
#include "tool/symbols/variables.h"
#include "tool/trace/trace.h"
#include <fnmatch.h>

/* Each of a thousand processes may have a notice of its own. */
enum { NOTICE_LIMIT = 50 };

struct model *model_new(const struct options *options)
{
	struct model *model = g_new0(struct model, 1);

	model->options = options;
	model->symbols = symbols_new(options->debug_dirs);
	model->contexts = contexts_new(model->symbols, options);
	model->processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
	model->notices = g_ptr_array_new_with_free_func(g_free);
	model->profile = profile_new();
	model->injections = table_new((GDestroyNotify)injection_free);
	model->trials = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
	model->losses = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	model->variables = variables_new(model->symbols);
	return model;
}

void model_free(struct model *model)
{
	variables_free(model->variables);
	g_hash_table_unref(model->losses);
	profile_free(model->profile);
	g_ptr_array_unref(model->notices);
	g_ptr_array_unref(model->processes);
	g_ptr_array_unref(model->trials);
	g_hash_table_unref(model->injections);
	g_strfreev(model->search_command);
	contexts_free(model->contexts);
	symbols_free(model->symbols);
	g_free(model);
}

static void clear_findings(struct model *model)
{
	profile_free(model->profile);
	model->profile = profile_new();
	g_ptr_array_set_size(model->notices, 0);
}

void model_clear(struct model *model)
{
	clear_findings(model);
	g_ptr_array_set_size(model->processes, 0);
	g_ptr_array_set_size(model->trials, 0);
	g_hash_table_remove_all(model->injections);
	model->any_yours = false;
}

/* System processes are gated only until the first process that runs the user's code is added. */
static void leave_out_system_processes(struct model *model)
{
	for (unsigned i = 0; i < model->processes->len; i++) {
		struct process *process = model->processes->pdata[i];

		if (process->gating == GATED_AS_NONE_IS_YOURS)
			process->gating = LEFT_OUT_AS_SYSTEM;
	}
	clear_findings(model);
	model->any_yours = true;
}

static bool runs_program_of(const struct process *process, int pid)
{
	return process->pid == pid || (process->parent == pid && process->record.flags & PROCESS_FORKED);
}

static enum gating choose_gating(const struct model *model, const struct process *process)
{
	bool is_command = runs_program_of(process, model->command_pid);

	if (model->gates_only_command && !is_command)
		return LEFT_OUT_AS_CHILD;
	return process_choose_gating(process, model->options->only,
				     model->never_skips_command && is_command ? NULL : model->options->skip);
}

static void add_process(struct model *model, struct process *process)
{
	if (process_is_toolchain(process))
		g_clear_pointer(&process->own_module, g_free);
	process->gating = choose_gating(model, process);
	/* Even a skipped program of the user's shows that the system's programs are not what is being tested. */
	if (process->own_module && !model->any_yours && !model->options->only && process->gating != LEFT_OUT_AS_CHILD)
		leave_out_system_processes(model);
	if (process->gating == GATED_AS_NONE_IS_YOURS && model->any_yours)
		process->gating = LEFT_OUT_AS_SYSTEM;
	g_ptr_array_add(model->processes, process);
}

/* The search has looked only at gated processes. */
static void add_trial(struct model *model, struct process *process)
{
	if (process->own_module && !model->any_yours && !model->options->only)
		leave_out_system_processes(model);
	process->gating = GATED_AS_YOURS;
	g_ptr_array_add(model->trials, process);
}

static struct process *new_process(int pid, int parent, const char *executable, const GPtrArray *arguments)
{
	struct process *process = g_new0(struct process, 1);
	unsigned count = arguments ? arguments->len : 0;

	process->pid = pid;
	process->parent = parent;
	process->executable = g_strdup(executable);
	process->command = g_new0(char *, MAX(count, 1) + 1);
	for (unsigned i = 0; i < MAX(count, 1); i++)
		process->command[i] = g_strdup(count ? arguments->pdata[i] : executable);
	process->own_module = symbols_is_system_path(executable) || python_paths_is_interpreter(executable)
				      ? NULL
				      : g_strdup(executable);
	return process;
}

/* A package in site-packages may be the very one that is being tested. */
static bool came_with_python(const struct trace *trace, const char *path)
{
	return python_paths_is_interpreter(path) ||
	       (python_paths_is_interpreter(trace->executable) && python_paths_is_condas(path));
}

static char *own_library(const struct trace *trace)
{
	for (unsigned i = 0; i < trace->modules->len; i++) {
		const struct trace_named_module *row = &g_array_index(trace->modules, struct trace_named_module, i);

		if (!(row->module.flags & (MODULE_LEAKTRACE | MODULE_VIRTUAL)) && !symbols_is_system_path(row->path) &&
		    !came_with_python(trace, row->path))
			return g_strdup(row->path);
	}
	return NULL;
}

static void mark_unchecked(struct process *process, const char *reason)
{
	if (process->state != PROCESS_UNCHECKED)
		process->reason = g_strdup(reason);
	process->state = PROCESS_UNCHECKED;
}

static void decide_state(struct model *model, struct process *process, const struct trace *trace)
{
	process->state = trace->process.ending == ENDING_FAULT ? PROCESS_FAULTED : PROCESS_CHECKED;
	if (trace->unchecked->len)
		mark_unchecked(process, trace->unchecked->pdata[0]);
	if (trace->process.ending == ENDING_UNSCANNED)
		mark_unchecked(process,
			       "it was killed or still runs, and a live profile has counters but no leak check");
	if (!trace->has_summary && process->state == PROCESS_CHECKED)
		mark_unchecked(process, "its trace holds counters but no leak check");
	for (unsigned i = 0; model->suppressor.self && i < trace->suppressions->len; i++) {
		g_autoptr(GError) error = NULL;

		if (!model->suppressor.add_built_in(model->suppressor.self, process, trace->suppressions->pdata[i],
						    trace->suppression_files->pdata[i], &error))
			mark_unchecked(process, error->message);
	}
}

bool model_is_through(const struct model *model, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	const char *list = model->options->through;
	size_t length = 0;

	for (const char *item; (item = options_next_item(&list, &length));) {
		g_autofree char *glob = g_strndup(item, length);

		if (fnmatch(glob, name, 0) == 0 || fnmatch(glob, path, 0) == 0)
			return true;
	}
	return false;
}

static void add_notices(struct model *model, const GPtrArray *notices)
{
	for (unsigned i = 0; i < notices->len && model->notices->len < NOTICE_LIMIT; i++)
		if (!g_ptr_array_find_with_equal_func(model->notices, notices->pdata[i], g_str_equal, NULL))
			g_ptr_array_add(model->notices, g_strdup(notices->pdata[i]));
}

void model_add_trace(struct model *model, const struct trace *trace)
{
	if (trace->has_search)
		injection_merge_search(model, trace);
	if (trace->has_search || injection_is_repeat(model, trace))
		return;
	struct process *process =
		new_process(trace->process.pid, trace->process.parent, trace->executable, trace->arguments);

	process->traced = true;
	process->record = trace->process;
	process->summary = trace->summary;
	process->runners = trace->runners & (RUNNER_CTEST | RUNNER_MESON);
	process->directory = g_strdup(trace->directory);
	process->allocator = symbols_intern(model->symbols, trace->allocator);
	if (!process->own_module)
		process->own_module = own_library(trace);
	(trace->injected.flags & INJECTED_FINDING ? add_trial : add_process)(model, process);
	decide_state(model, process, trace);
	if (process_is_gated(process))
		add_notices(model, trace->notices);
	for (unsigned i = 0; model->options->through && process_is_gated(process) && i < trace->modules->len; i++)
		model->has_through_module |=
			model_is_through(model, g_array_index(trace->modules, struct trace_named_module, i).path);
	merge_trace(model, process, trace);
}

static void visit_trace(void *model, const struct trace *trace)
{
	model_add_trace(model, trace);
}

struct trace_input model_input(struct model *model, FILE *copy)
{
	return (struct trace_input){ model->options, copy, visit_trace, model };
}

static void observe_trace(void *model, const struct trace *trace)
{
	merge_observe_trace(model, trace);
}

struct trace_input model_observing_input(struct model *model)
{
	return (struct trace_input){ model->options, NULL, observe_trace, model };
}

void model_add_untraced(struct model *model, const struct untraced_process *untraced)
{
	struct process *process = new_process(untraced->pid, untraced->parent, untraced->executable, NULL);
	bool needs_reason = !untraced->reason && untraced->state == PROCESS_UNCHECKED;

	process->state = untraced->state;
	process->reason = g_strdup(needs_reason ? "it left no trace" : untraced->reason);
	add_process(model, process);

	bool is_system = process->gating == GATED_AS_NONE_IS_YOURS || process->gating == LEFT_OUT_AS_SYSTEM;

	if (untraced->is_placeholder || (untraced->trace_was_deleted && is_system))
		process->gating = GATED_AS_UNKNOWN;
}
