#include "tool/commands/pipeline.h"

#include "common/command_line.h"
#include "tool/base/message.h"
#include "tool/base/output_file.h"
#include "tool/base/progress.h"
#include "tool/base/rights.h"
#include "tool/base/wording.h"
#include "tool/commands/outputs.h"
#include "tool/gate/suppressions.h"
#include "tool/live/target.h"
#include "tool/trace/copy.h"
#include "tool/trace/latest.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct pipeline {
	const struct invocation *invocation;
	const struct options *options;
	struct suppressions *suppressions;
	struct report_input input;
	struct report *report;
	FILE *traces; /* a copy of all that were added, if OUTPUT wants one */
	struct latest *latest;
	int command_pid;
	bool has_wait_status;
	int wait_status; /* the command's */
	bool updates_baseline;
	bool judges; /* the runtime started the command to judge one process */
};

static bool read_baseline(struct pipeline *pipeline, GError **error)
{
	const char *path = pipeline->options->baseline;

	if (!path)
		return !pipeline->updates_baseline ||
		       message_fail(error, "--" FLAG_UPDATE_BASELINE " needs --baseline FILE");
	if (pipeline->options->sample)
		return message_fail(error, "a baseline needs every stack, so BASELINE cannot be used with SAMPLE");
	if (access(path, F_OK) != 0 && errno == ENOENT)
		return pipeline->updates_baseline ||
		       message_fail(error,
				    "the baseline %s does not exist; `leaktrace run --" FLAG_UPDATE_BASELINE
				    "` records one",
				    path);
	pipeline->input.baseline = baseline_read(path, pipeline->input.fingerprints, error);
	return pipeline->input.baseline != NULL;
}

static bool prepare_trace_copy(struct pipeline *pipeline, GError **error)
{
	g_autofree char *path = NULL;

	if (!outputs_want_traces(pipeline->options))
		return true;
	int descriptor = g_file_open_tmp("leaktrace-XXXXXX", &path, error);

	if (descriptor < 0)
		return false;
	unlink(path);
	fcntl(descriptor, F_SETFD, FD_CLOEXEC);
	pipeline->traces = fdopen(descriptor, "w+");
	return pipeline->traces || message_fail(error, "cannot open a temporary file: %s", g_strerror(errno));
}

struct pipeline *pipeline_new(const struct invocation *invocation, GError **error)
{
	WITH_OWN_RIGHTS;
	struct pipeline *pipeline = g_new0(struct pipeline, 1);
	struct model *model = model_new(&invocation->options);

	model->ignores_mismatches = invocation->valgrind.ignores_mismatches;
	model->ignores_empty_realloc = invocation->valgrind.ignores_empty_realloc;
	pipeline->invocation = invocation;
	pipeline->options = &invocation->options;
	pipeline->updates_baseline = invocation_flag(invocation, FLAG_UPDATE_BASELINE) != NULL;
	pipeline->input = (struct report_input){ .model = model,
						 .fingerprints = fingerprints_new(model->contexts),
						 .wants_sites = pipeline->updates_baseline,
						 .wants_library_owned = invocation->valgrind.given,
						 .listing = invocation->valgrind.listing,
						 .user_comment = invocation->valgrind.user_comment };
	pipeline->suppressions = suppressions_attach(model, error);
	if (pipeline->suppressions && read_baseline(pipeline, error) && prepare_trace_copy(pipeline, error)) {
		pipeline->latest = latest_new(pipeline_input(pipeline));
		return pipeline;
	}
	pipeline_free(pipeline);
	return NULL;
}

void pipeline_free(struct pipeline *pipeline)
{
	g_clear_pointer(&pipeline->report, report_free);
	g_clear_pointer(&pipeline->input.baseline, baseline_free);
	g_clear_pointer(&pipeline->suppressions, suppressions_free);
	g_clear_pointer(&pipeline->latest, latest_free);
	fingerprints_free(pipeline->input.fingerprints);
	model_free(pipeline->input.model);
	g_strfreev(pipeline->input.command_line);
	if (pipeline->traces)
		fclose(pipeline->traces);
	g_free(pipeline);
}

bool pipeline_check_outputs(const struct pipeline *pipeline, GError **error)
{
	return outputs_check(pipeline->invocation, error);
}

void pipeline_set_command(struct pipeline *pipeline, int pid)
{
	struct model *model = pipeline->input.model;

	pipeline->command_pid = pid;
	pipeline->input.sets_status = true;
	model->command_pid = pid;
	model->gates_only_command = pipeline->invocation->valgrind.no_children;
	model->never_skips_command = pipeline->invocation->valgrind.skips_children;
}

void pipeline_set_command_line(struct pipeline *pipeline, char *const *words)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	struct command_line line;

	command_line_copy(&line, words, environ, pipeline->options->arguments);
	for (const char *word = line.strings; word < line.strings + line.size; word += strlen(word) + 1)
		g_strv_builder_add(builder, word);
	pipeline->input.command_line = g_strv_builder_end(builder);
}

void pipeline_set_wait_status(struct pipeline *pipeline, int wait_status)
{
	pipeline->has_wait_status = true;
	pipeline->wait_status = wait_status;
}

struct trace_input pipeline_input(const struct pipeline *pipeline)
{
	return model_input(pipeline->input.model, pipeline->traces);
}

bool pipeline_add_path(struct pipeline *pipeline, const char *path, GError **error)
{
	struct trace_input traces = latest_input(pipeline->latest);

	if (!target_is_process_id(path) || access(path, F_OK) == 0)
		return trace_input_path(&traces, path, error);
	struct target *target = target_open_profile(path, error);
	bool loaded = target && trace_input_live_profile(&traces, target->file, target->path, error);

	g_clear_pointer(&target, target_free);
	return loaded;
}

bool pipeline_add_stream(struct pipeline *pipeline, FILE *file, const char *name, GError **error)
{
	struct trace_input traces = pipeline_input(pipeline);

	return trace_input_stream(&traces, file, name, error);
}

bool pipeline_add_bytes(struct pipeline *pipeline, const GByteArray *trace, const char *name, GError **error)
{
	struct trace_input traces = latest_input(pipeline->latest);

	return trace_input_bytes(&traces, trace, name, error);
}

bool pipeline_copy_trace(struct pipeline *pipeline, const GByteArray *trace, GError **error)
{
	return trace_copy_append(pipeline->traces, trace, error);
}

struct pipeline *pipeline_load(const struct invocation *invocation, GError **error)
{
	struct pipeline *pipeline = pipeline_new(invocation, error);
	struct progress progress = progress_start("reading traces", invocation->operand_count);

	for (unsigned i = 0; pipeline && i < invocation->operand_count; i++, progress_advance(&progress))
		if (!pipeline_add_path(pipeline, invocation->operands[i], error))
			g_clear_pointer(&pipeline, pipeline_free);
	progress_end(&progress);
	return pipeline;
}

struct model *pipeline_model(const struct pipeline *pipeline)
{
	unsigned left_out = latest_flush(pipeline->latest);

	if (left_out && !pipeline->options->quiet)
		message_print("note: only the last trace of each process counts, which leaves out %s; `leaktrace "
			      "watch` reads a series",
			      COUNT(left_out, "earlier snapshot"));
	return pipeline->input.model;
}

/* The process that the user started, as it ended; among saved traces, the one that started first. */
static const struct process *find_command(const struct pipeline *pipeline)
{
	const GPtrArray *processes = pipeline->input.model->processes;
	const struct process *named = NULL, *first = NULL;

	for (unsigned i = 0; i < processes->len; i++) {
		const struct process *process = processes->pdata[i];

		/* The placeholder for processes that could not be named. */
		if (!process->pid)
			continue;
		if (process->pid == pipeline->command_pid && (!named || process->record.image >= named->record.image))
			named = process;
		if (!first || (process->traced && process->record.start_time < first->record.start_time))
			first = process;
	}
	if (!first && processes->len)
		first = processes->pdata[0];
	return named ? named : first;
}

/* Returns false if it is not known how the command ended. */
static bool find_wait_status(const struct pipeline *pipeline, int *status)
{
	const struct process *process = pipeline->input.command;

	/* The status of a process that a guard fault ended is leaktrace's, not its own. */
	if (process && process->state == PROCESS_FAULTED)
		return false;
	if (pipeline->has_wait_status) {
		*status = pipeline->wait_status;
		return true;
	}
	if (!process || pipeline->input.model->processes->len != 1 || !process->traced)
		return false;
	if (process->record.ending == ENDING_SIGNAL)
		*status = W_EXITCODE(0, process->record.status & 0x7f);
	else
		*status = W_EXITCODE(process->record.status & 0xff, 0);
	return process->record.ending == ENDING_SIGNAL || process->record.ending == ENDING_EXIT;
}

const struct report *pipeline_report(struct pipeline *pipeline)
{
	struct report_input *input = &pipeline->input;

	input->model = pipeline_model(pipeline);
	input->suppressions = suppressions_entries(pipeline->suppressions);
	input->command = find_command(pipeline);
	input->has_wait_status = find_wait_status(pipeline, &input->wait_status);
	g_clear_pointer(&pipeline->report, report_free);
	pipeline->report = report_new(input);
	return pipeline->report;
}

static bool has_faulted(const struct model *model)
{
	for (unsigned i = 0; i < model->processes->len; i++)
		if (((struct process *)model->processes->pdata[i])->state == PROCESS_FAULTED)
			return true;
	return false;
}

/* Why this run may have missed leaks that the baseline should keep, or NULL. */
static const char *reason_not_to_update(const struct report *report)
{
	bool failed = report->input.has_wait_status && report->input.wait_status != 0;

	if (report->verdict == VERDICT_UNCHECKED || !(report->checked || report->faulted_process))
		return "the run was not checked";
	if ((failed && WIFSIGNALED(report->input.wait_status)) || has_faulted(report->input.model))
		return "the run was cut short";
	return failed && report->input.baseline ? "the command failed" : NULL;
}

bool pipeline_print_baseline(struct pipeline *pipeline, FILE *out, GError **error)
{
	pipeline->input.wants_sites = true;
	/* The user chose these traces, so it does not matter how their processes exited. */
	pipeline_set_wait_status(pipeline, 0);

	const struct report *report = pipeline_report(pipeline);

	if (reason_not_to_update(report))
		return message_fail(error, "no baseline is made when %s: %s", reason_not_to_update(report),
				    report->reason);
	struct baseline *updated = baseline_updated(pipeline->input.baseline, report->sites, report_coverage(report));

	baseline_write(out, updated);
	baseline_free(updated);
	return true;
}

/* On success the run is judged again, by the new baseline. */
static bool update_baseline(struct pipeline *pipeline, GError **error)
{
	const struct report *report = pipeline->report;
	const char *path = pipeline->options->baseline, *refusal = reason_not_to_update(report);

	if (refusal) {
		message_print("%s was left as it is, because %s", path, refusal);
		return true;
	}
	struct baseline *old = pipeline->input.baseline;
	struct baseline *updated = baseline_updated(old, report->sites, report_coverage(report));
	unsigned added = 0, before = old ? old->entries->len : 0;

	if (!output_file_write(path, baseline_write, updated, error)) {
		baseline_free(updated);
		return false;
	}
	for (unsigned i = 0; i < report->sites->entries->len; i++)
		added += !((struct baseline_entry *)report->sites->entries->pdata[i])->match;
	if (!pipeline->options->quiet)
		message_print("%s now holds %s: %u added, %u removed", path, COUNT(updated->entries->len, "known leak"),
			      added, before + added - updated->entries->len);
	pipeline->input.baseline = updated;
	pipeline_report(pipeline);
	if (old)
		baseline_free(old);
	return true;
}

static enum verdict publish(struct pipeline *pipeline)
{
	g_autoptr(GError) error = NULL;

	/* Neither a closed pipe nor a file size limit may end the command before it has given its verdict. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	bool updated = !pipeline->updates_baseline || update_baseline(pipeline, &error);
	bool written =
		outputs_write_files(pipeline->invocation, pipeline->report, pipeline->traces, updated ? &error : NULL);

	if ((updated && written) || pipeline->report->verdict != VERDICT_PASS)
		outputs_print(pipeline->invocation, pipeline->report, pipeline->judges);
	if (updated && written)
		return pipeline->report->verdict;
	message_refuse(error);
	return VERDICT_UNCHECKED;
}

enum judgement pipeline_judge(struct pipeline *pipeline)
{
	static const enum judgement judgements[VERDICTS] = { JUDGEMENT_PASS, JUDGEMENT_FAIL, JUDGEMENT_UNCHECKED };

	pipeline->judges = pipeline->input.sets_status = true;
	if (!pipeline_report(pipeline)->gated)
		return JUDGEMENT_PASS;
	return judgements[publish(pipeline)];
}

void pipeline_abandon(const struct pipeline *pipeline)
{
	outputs_remove_older(pipeline->invocation);
}

int pipeline_finish(struct pipeline *pipeline)
{
	pipeline_report(pipeline);

	enum verdict verdict = publish(pipeline);

	if (verdict == VERDICT_UNCHECKED)
		return STATUS_UNCHECKED;
	if (verdict == VERDICT_FAIL && pipeline->options->exit_code)
		return (int)pipeline->options->exit_code;
	if (!pipeline->has_wait_status)
		return 0;
	return WIFSIGNALED(pipeline->wait_status) ? 128 + WTERMSIG(pipeline->wait_status)
						  : WEXITSTATUS(pipeline->wait_status);
}
