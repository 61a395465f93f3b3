/*
 * The steps from traces to an exit status: load, symbolise, suppress, compare with the baseline, gate, render.
 *
 *	pipeline = pipeline_new(invocation, &error);
 *	pipeline_check_outputs(pipeline, &error);
 *	... start the program, pipeline_set_command(), wait for it, pipeline_set_wait_status() ...
 *	pipeline_add_path() and model_add_untraced(pipeline_model(pipeline), ...) for each process
 *	status = pipeline_finish(pipeline);
 *
 * It acts on every option and flag that concerns the report, such as OUTPUT and --update-baseline, but not on DIR.
 */
#pragma once

#include "common/run_protocol.h"
#include "tool/commands/invocation.h"
#include "tool/model/model.h"

#include <stdio.h>

struct pipeline;
struct report;

/* A flag of the commands that gate. */
#define FLAG_UPDATE_BASELINE "update-baseline"

/* Reads the suppressions and the baseline. `invocation` must outlive the pipeline. */
struct pipeline *pipeline_new(const struct invocation *invocation, GError **error);
void pipeline_free(struct pipeline *pipeline);

/* Checks that every file that pipeline_finish() will write is writable. It leaves no file behind. */
bool pipeline_check_outputs(const struct pipeline *pipeline, GError **error);

/* Names the process that the user started, which %p and %e refer to. Call it before adding processes. */
void pipeline_set_command(struct pipeline *pipeline, int pid);
/* For the commands that a report suggests. */
void pipeline_set_command_line(struct pipeline *pipeline, char *const *words);

/* Records how that process ended, as waitpid() gave it. Otherwise a report on a single trace uses the trace's status.
 */
void pipeline_set_wait_status(struct pipeline *pipeline, int wait_status);

/* What merges a trace, and saves it for OUTPUT. */
struct trace_input pipeline_input(const struct pipeline *pipeline);

/* Merges a path as trace_input_path() reads it, or the live profile of a process id. The files may then be removed. Of
 * several snapshots of one process, only the latest counts. */
bool pipeline_add_path(struct pipeline *pipeline, const char *path, GError **error);
bool pipeline_add_bytes(struct pipeline *pipeline, const GByteArray *trace, const char *name, GError **error);

/* Merges every trace in a file. */
bool pipeline_add_stream(struct pipeline *pipeline, FILE *file, const char *name, GError **error);

/* Adds a trace to those that OUTPUT saves, without merging it. */
bool pipeline_copy_trace(struct pipeline *pipeline, const GByteArray *trace, GError **error);

/* Returns a new pipeline with all of the invocation's operands added. */
struct pipeline *pipeline_load(const struct invocation *invocation, GError **error);

struct model *pipeline_model(const struct pipeline *pipeline);

/* Writes the run's leaks as a baseline, keeping the user's edits to the current one. */
bool pipeline_print_baseline(struct pipeline *pipeline, FILE *out, GError **error);

/* Gates what was added, without printing or writing anything. The report belongs to the pipeline. */
const struct report *pipeline_report(struct pipeline *pipeline);

/* Like pipeline_finish(), for the runtime's `_judge`. A process that ONLY or SKIP leaves out passes silently. */
enum judgement pipeline_judge(struct pipeline *pipeline);

/* Call this instead of pipeline_finish() when there is nothing to report on. It removes older reports. */
void pipeline_abandon(const struct pipeline *pipeline);

/*
 * Applies the gate, prints the report on standard error and writes the outputs. Returns the status to exit with: the
 * command's own, EXIT_CODE or 125. If a signal killed the command, the caller re-raises that signal instead.
 */
int pipeline_finish(struct pipeline *pipeline);
