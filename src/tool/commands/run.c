/* leaktrace run: one report and one verdict for a whole process tree. */
#include "tool/commands/run.h"

#include "tool/base/message.h"
#include "tool/commands/commands.h"
#include "tool/events/shared_log.h"
#include "tool/live/target.h"
#include "tool/run/archive.h"
#include "tool/run/executable.h"
#include "tool/run/preload.h"
#include "tool/run/results.h"
#include "tool/run/workspace.h"
#include "tool/trace/writer.h"

#include <sys/wait.h>
#include <unistd.h>

struct run {
	const struct invocation *invocation;
	const struct run_follow_up *follow_up;
	struct pipeline *pipeline;
	struct child child;
	int wait_status;
	bool collected;
};

static void point_to_live_profile(const struct untraced_process *untraced)
{
	g_autofree char *pid = g_strdup_printf("%d", untraced->pid);
	g_autofree char *profile = target_find_profile(pid);

	if (profile)
		message_print("note: `leaktrace report %s` shows what %s held when it was killed", profile,
			      untraced->executable);
}

/*
 * The reason to put in a placeholder trace, so that the saved traces cannot pass without this process; or NULL if none
 * is needed. With LIVE, a killed or running process leaves its live profile instead.
 */
static const char *reason_to_record(const struct run *run, const struct untraced_process *untraced)
{
	if (untraced->state == PROCESS_UNCHECKED)
		return untraced->reason;
	if (run->invocation->options.live)
		return NULL;
	if (untraced->pid != run->child.pid && !(run->invocation->options.fail_on & FINDING_KILLED))
		return NULL;
	return untraced->state == PROCESS_KILLED ? "it was killed" : "it still ran when the command ended";
}

static bool save_placeholder_trace(struct run *run, const struct untraced_process *untraced, GError **error)
{
	const char *archive = run->invocation->options.dir, *reason = reason_to_record(run, untraced);

	if (!reason)
		return true;
	struct trace_process process = { .pid = untraced->pid,
					 .parent = untraced->parent,
					 .image = (uint64_t)g_get_monotonic_time() * 1000,
					 .start_time = (uint64_t)g_get_real_time() * 1000 };
	g_autoptr(GByteArray) trace = trace_writer_unchecked(process, untraced->executable, reason);

	return pipeline_copy_trace(run->pipeline, trace, error) &&
	       (!archive || archive_keep_placeholder(archive, untraced->pid, trace, error));
}

static bool save_traces(struct run *run, const struct run_results *results, GError **error)
{
	const char *archive = run->invocation->options.dir;
	bool saved = !archive || archive_keep_files(archive, results->traces, error);

	for (unsigned i = 0; saved && i < results->untraced->len; i++)
		saved = save_placeholder_trace(run, results->untraced->pdata[i], error);
	return saved;
}

static bool add_processes(struct run *run, const struct run_results *results, GError **error)
{
	struct trace_input input = pipeline_input(run->pipeline);

	input.copy = run->follow_up->drops_first_traces ? NULL : input.copy;
	if (!run_results_read(results, &input, error))
		return false;
	for (unsigned i = 0; i < results->untraced->len; i++) {
		const struct untraced_process *untraced = results->untraced->pdata[i];

		model_add_untraced(pipeline_model(run->pipeline), untraced);
		if (run->invocation->options.live && untraced->state == PROCESS_KILLED)
			point_to_live_profile(untraced);
	}
	return true;
}

static bool collect(struct run *run, const struct workspace *workspace, GError **error)
{
	struct run_results *results = run_results_collect(workspace->path, &run->child, run->wait_status, error);

	if (!results)
		return false;
	run->collected = add_processes(run, results, error);

	bool complete = run->collected && (run->follow_up->drops_first_traces || save_traces(run, results, error));

	run_results_free(results);
	return complete;
}

static void export_own_pid(void)
{
	g_autofree char *pid = g_strdup_printf("%d", getpid());

	g_setenv(RUN_PARENT_VARIABLE, pid, true);
}

static bool go_on(struct run *run, struct trial_setup *setup, GError **error)
{
	const struct run_follow_up *follow_up = run->follow_up;

	return !follow_up->go_on || follow_up->go_on(follow_up->data, run->pipeline, setup, error);
}

/* Returns 0, or sets `error` and returns the status to end with. */
static int supervise(struct run *run, const struct workspace *workspace, GError **error)
{
	g_autofree char *program = g_find_program_in_path(run->invocation->operands[0]);

	if (!(program && executable_rejects_library(program)) &&
	    !preload_export(&run->invocation->options, workspace->parent_directory, error))
		return STATUS_UNCHECKED;
	invocation_export(run->invocation);
	g_setenv(RUN_VARIABLE, workspace->path, true);
	if (run->invocation->valgrind.skips_children)
		export_own_pid();
	if (run->follow_up->purpose && !workspace_prepare(workspace, run->follow_up->purpose, error))
		return STATUS_UNCHECKED;
	struct trial_setup setup = { { run->invocation->operands, .input_offset = trial_input_offset() },
				     .first_directory = workspace->path };
	int64_t start = g_get_monotonic_time();
	int status = child_start(&run->child, run->invocation->operands, error);

	if (status)
		return status;
	pipeline_set_command(run->pipeline, run->child.pid);
	pipeline_set_command_line(run->pipeline, run->invocation->operands);
	run->wait_status = child_wait(&run->child);
	setup.first_duration = g_get_monotonic_time() - start;
	setup.program.path = run->child.path;
	pipeline_set_wait_status(run->pipeline, run->wait_status);
	return collect(run, workspace, error) && go_on(run, &setup, error) ? 0 : STATUS_UNCHECKED;
}

static int run_and_report(struct run *run, GError **error)
{
	const char *archive = run->invocation->options.dir;

	if (!pipeline_check_outputs(run->pipeline, error) || (archive && !archive_prepare(archive, error)) ||
	    !shared_log_open(run->invocation->options.events, error))
		return STATUS_UNCHECKED;
	child_prepare(&run->child);
	struct workspace *workspace = workspace_new(error);
	int failure = workspace ? supervise(run, workspace, error) : STATUS_UNCHECKED;

	g_clear_pointer(&workspace, workspace_free);
	if (!run->collected)
		pipeline_abandon(run->pipeline);
	child_release(&run->child);
	int verdict = run->collected ? pipeline_finish(run->pipeline) : STATUS_UNCHECKED;

	return failure ? failure : verdict;
}

int run_with_follow_up(const struct invocation *invocation, const struct run_follow_up *follow_up)
{
	g_autoptr(GError) error = NULL;
	struct run run = { invocation, follow_up, .pipeline = pipeline_new(invocation, &error) };

	if (!run.pipeline)
		return message_refuse(error);
	pipeline_model(run.pipeline)->observer = follow_up->observer;

	int status = run_and_report(&run, &error);

	if (error)
		message_print("%s", error->message);
	pipeline_free(run.pipeline);
	if (WIFSIGNALED(run.wait_status))
		child_reraise_signal(run.wait_status);
	return status;
}

int command_run(const struct invocation *invocation)
{
	return run_with_follow_up(invocation, &(struct run_follow_up){ PURPOSE_CHECK });
}
