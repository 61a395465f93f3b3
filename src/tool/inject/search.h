/*
 * The runs of `leaktrace inject`. A first run of each call may end with its test case. Whatever looks new is kept only
 * once a whole run has shown it again, so every finding repeats from its key.
 */
#pragma once

#include "tool/gate/report.h"
#include "tool/inject/survey.h"
#include "tool/run/trial.h"

struct search_options {
	bool allocations, others;
	unsigned jobs;
	unsigned limit;         /* of calls, or 0 */
	int64_t timeout;        /* of a run in microseconds, or 0 to derive it from the first run */
	int64_t budget;         /* of all runs, or 0 */
	unsigned shard, shards; /* from 1 */
};

/*
 * `report` is the first run's. Adds traces to `traces`, as GByteArray: one for each finding, and one with the counts.
 * It does so after an interruption or an error too.
 */
bool search_run(struct survey *survey, const struct search_options *options, const struct report *report,
		const struct trial_setup *setup, GPtrArray *traces, GError **error);
