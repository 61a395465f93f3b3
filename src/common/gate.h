/* The gate: the one rule by which the command and the runtime turn figures into a verdict. Nothing here allocates. */
#pragma once

#include "common/options.h"
#include "common/trace_format.h"

enum verdict { VERDICT_PASS, VERDICT_FAIL, VERDICT_UNCHECKED, VERDICTS };

/* Without what is suppressed. */
struct gate_figures {
	struct trace_amount totals[LEAK_KINDS];
	struct trace_amount
		excused; /* of the kinds that fail the gate: what the baseline or the C library answers for */
	uint64_t peak_bytes;
	bool has_errors, has_objects;
	bool has_faulted; /* a guard fault ended a process before its leak check */
};

struct gate_result {
	enum verdict verdict;
	struct trace_amount charged; /* what the budget must cover */
	bool leaks_fail, errors_fail, objects_fail, peak_fails;
};

/* `fail_on` stands in for the option of that name. */
struct gate_result gate_decide(const struct options *options, unsigned fail_on, const struct gate_figures *figures);
