/*
 * Further runs of the user's command, for `explain` and `inject`: one at a time in each `struct trial`, each with a
 * supervisor and a run directory of its own. Use them between child_prepare() and child_release(), with the environment
 * of the first run exported.
 */
#pragma once

#include "common/run_protocol.h"
#include "tool/run/results.h"
#include "tool/run/supervisor.h"

struct trial;

struct trial_setup {
	struct supervisor_setup program;
	int64_t first_duration;      /* microseconds, as all times here */
	const char *first_directory; /* the first run's */
};

struct trial_order {
	enum run_purpose purpose;
	struct supervisor_order run;
	const void *plan; /* the contents of RUN_PLAN, or NULL */
	size_t plan_size;
};

/* Where standard input stands, for `input_offset`. Call it before the first run. */
int64_t trial_input_offset(void);

struct trial *trial_new(const struct trial_setup *setup, GError **error);
/* Ends a run that is in progress, with all of its processes. */
void trial_free(struct trial *trial);

bool trial_start(struct trial *trial, const struct trial_order *order, GError **error);
bool trial_is_running(const struct trial *trial);

/* Waits until one of those that run has ended. NULL if the user has asked to stop, by SIGINT, SIGTERM or SIGHUP. */
struct trial *trial_wait_for_any(struct trial *const *trials, size_t count);

/* These are about the run that has ended, until the next starts. */
const struct supervisor_result *trial_result(const struct trial *trial);
bool trial_read_traces(const struct trial *trial, const struct trace_input *input, GError **error);
