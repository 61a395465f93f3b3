#include "tool/inject/programs.h"

#include "common/injection_format.h"
#include "tool/base/table.h"
#include "tool/trace/trace.h"

#include <sys/wait.h>

static void free_program(void *data)
{
	struct program *program = data;

	g_clear_pointer(&program->launch, launch_free);
	g_hash_table_unref(program->missing_keys);
	g_free(program);
}

static gboolean is_no_candidate(G_GNUC_UNUSED void *key, void *value, void *command)
{
	const struct program *program = value;

	return !command || !program->launch || g_hash_table_size(program->missing_keys) < 2 ||
	       program->launch->confinement != ((const struct launch *)command)->confinement;
}

/* The command may have replaced itself by exec, and only the last program leaves a trace. */
static struct launch *launch_of_command(const struct model *model, const char *directory)
{
	for (unsigned i = 0; i < model->processes->len; i++) {
		const struct process *process = model->processes->pdata[i];

		if (process->pid == model->command_pid && process->traced)
			return launch_read(directory, process->record.image);
	}
	return NULL;
}

GHashTable *programs_find(const struct model *model, const GArray *calls, const char *directory)
{
	GHashTable *programs = table_new(free_program);
	struct launch *command = launch_of_command(model, directory);

	for (unsigned i = 0; i < calls->len; i++) {
		const struct call *call = &g_array_index(calls, struct call, i);
		struct program *program = table_find(programs, KEY(call->launch));

		if (!program) {
			program = table_put(programs, KEY(call->launch), g_new0(struct program, 1));
			program->missing_keys = g_hash_table_new(NULL, NULL);
		}
		g_hash_table_add(program->missing_keys, (void *)(uintptr_t)call->key);
	}
	for (unsigned i = 0; i < model->processes->len; i++) {
		const struct process *process = model->processes->pdata[i];
		struct program *program = table_find(programs, KEY(process->record.image));

		if (program && !program->process && process->pid != model->command_pid &&
		    process->record.ending == ENDING_EXIT) {
			program->process = process;
			program->launch = launch_read(directory, process->record.image);
		}
	}
	g_hash_table_foreach_remove(programs, is_no_candidate, command);
	g_clear_pointer(&command, launch_free);
	return programs;
}

static void remove_reached_keys(void *program, const struct trace_view *view)
{
	const struct trace_call *call;

	for (size_t at = 0; (call = trace_next_record(view->trace, TRACE_CALL, sizeof *call, &at));)
		g_hash_table_remove(((struct program *)program)->missing_keys, (void *)(uintptr_t)call->key);
}

static void judge(struct program *program, struct model *model, const struct trial *trial)
{
	const struct supervisor_result *result = trial_result(trial);
	struct trace_input input = model_observing_input(model);

	model->observer = (struct trace_observer){ remove_reached_keys, program };
	program->duration = result->duration;
	program->runs_alone = !result->has_timed_out &&
			      result->wait_status == W_EXITCODE(program->process->record.status & 0xff, 0) &&
			      trial_read_traces(trial, &input, NULL) && !g_hash_table_size(program->missing_keys);
}

bool programs_try(GHashTable *programs, struct model *model, struct trial *const *trials, size_t count,
		  int64_t time_limit)
{
	g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL);
	GHashTableIter each;
	void *program;
	bool has_more = true;

	for (g_hash_table_iter_init(&each, programs);;) {
		for (size_t i = 0; has_more && i < count; i++) {
			if (trial_is_running(trials[i]) || !(has_more = g_hash_table_iter_next(&each, NULL, &program)))
				continue;
			struct trial_order order = { .run = { time_limit, KEY_OF_NO_CALL,
							      ((struct program *)program)->launch } };

			if (trial_start(trials[i], &order, NULL))
				g_hash_table_insert(running, trials[i], program);
		}
		if (!g_hash_table_size(running))
			return true;
		struct trial *ended = trial_wait_for_any(trials, count);

		if (!ended)
			return false;
		judge(g_hash_table_lookup(running, ended), model, ended);
		g_hash_table_remove(running, ended);
	}
}

const struct program *programs_of_call(GHashTable *programs, const struct call *call)
{
	const struct program *program = table_find(programs, KEY(call->launch));

	return program && program->runs_alone ? program : NULL;
}
