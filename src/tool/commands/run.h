/* `leaktrace run`, for the commands that start with it and then run the program again. */
#pragma once

#include "tool/commands/pipeline.h"
#include "tool/run/trial.h"

struct run_follow_up {
	enum run_purpose purpose;       /* of the first run */
	struct trace_observer observer; /* of its traces */
	/* Called once those are merged, and before the report. */
	bool (*go_on)(void *data, struct pipeline *pipeline, const struct trial_setup *setup, GError **error);
	void *data;
	bool drops_first_traces; /* they are gated, but OUTPUT and DIR do not keep them */
};

/* Returns the exit status. */
int run_with_follow_up(const struct invocation *invocation, const struct run_follow_up *follow_up);
