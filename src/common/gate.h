/* The gate: the pass or fail rule that the command and the runtime both apply to totals. Nothing here allocates. */
#pragma once

#include "common/options.h"
#include "common/trace_format.h"

enum verdict { VERDICT_PASS, VERDICT_FAIL, VERDICT_UNCHECKED, VERDICTS };

extern const char *const verdict_titles[VERDICTS]; /* "PASS" */

/* The totals that the gate looks at. Suppressed blocks and errors are not included. */
struct gate_figures {
	struct trace_amount totals[LEAK_KINDS];
	/* Blocks of the kinds in FAIL_ON that do not count: the baseline covers them, or the C library owns them. */
	struct trace_amount excused;
	uint64_t peak_bytes;
	bool has_errors, has_objects;
	bool has_bad_closes; /* these are not in `has_errors` */
	unsigned resources;  /* the kinds that were left behind, beyond the baseline, as a set of enum finding */
	bool has_faulted;    /* a guard fault ended a process before its leak check */
};

struct gate_result {
	enum verdict verdict;
	struct trace_amount charged; /* the leaks that count against MAX_BYTES and MAX_BLOCKS */
	bool leaks_fail, errors_fail, objects_fail, peak_fails;
	bool closes_fail, resources_fail;
};

/* `fail_on` is used instead of options->fail_on. */
struct gate_result gate_decide(const struct options *options, unsigned fail_on, const struct gate_figures *figures);

struct headline {
	char text[16];
};

/*
 * The first word of a report's last line. It is the verdict's title, but never PASS for a program that crashed or
 * failed. `wait_status` is as from waitpid(), or 0 if it is not known.
 */
struct headline gate_headline(enum verdict verdict, int wait_status, bool has_crashed);
