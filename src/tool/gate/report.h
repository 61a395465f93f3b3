/* Everything that renderers say: the findings of the gated processes, symbolised and judged. */
#pragma once

#include "common/gate.h"
#include "tool/gate/baseline.h"
#include "tool/gate/suppression.h"
#include "tool/model/annotations.h"
#include "tool/model/model.h"

extern const char *const verdict_names[VERDICTS];  /* "pass" */
extern const char *const verdict_titles[VERDICTS]; /* "PASS" */

enum leak_status {
	STATUS_NEW,
	STATUS_GROWN,         /* the baseline has its site, with less */
	STATUS_KNOWN,         /* the baseline covers it */
	STATUS_LIBRARY_OWNED, /* reachable blocks that the C or C++ library keeps for itself; Valgrind has them freed */
};

/* All blocks of one kind and status with the same stack. */
struct leak {
	enum leak_kind kind;
	enum leak_status status;
	const struct stack *stack;
	const struct context *context; /* one of those that have this stack */
	const struct fingerprint *fingerprint;
	const struct baseline_entry *site; /* what the run leaked at this fingerprint, if it was compared */
	struct trace_amount amount;
	bool estimated; /* scaled up from samples */
	struct process_set seen_in;

	/* What hangs from a definite leak: the total, and a struct leak_part for each stack, largest first. */
	struct trace_amount held;
	GPtrArray *parts;
};

struct leak_part {
	const struct leak *leak;
	struct trace_amount amount;
};

/* All heap errors of one kind with the same stack. */
struct error_finding {
	const struct heap_error *first;
	const struct stack *stack, *allocated, *freed; /* each may be NULL */
	const struct fingerprint *fingerprint;
	uint64_t count;
	struct process_set seen_in;
};

/* All objects of one kind and fate with the same stack. */
struct object_finding {
	const struct object_group *first;
	const struct stack *stack;
	const struct fingerprint *fingerprint;
	struct trace_amount amount;
	struct process_set seen_in;
};

struct suppression_use {
	const struct suppression *entry;
	struct trace_amount amount;
	uint64_t errors;
};

/* What a report is made from. */
struct report_input {
	struct model *model;
	struct fingerprints *fingerprints;
	const GPtrArray *suppressions; /* the entries of the files */
	struct baseline *baseline;     /* or NULL */
	bool wants_sites;              /* fill in `sites` even without a baseline */
	bool wants_library_owned;      /* count `reserve` even if reachable blocks are neither shown nor gated */
	const struct process *command; /* the process that stands for the run; NULL if there is none at all */
	bool has_wait_status;          /* it is known how the command ended */
	int wait_status;               /* as from waitpid() */
	bool sets_status;              /* the verdict replaces the command's exit status */
};

struct report {
	struct report_input input;
	const struct options *options;

	enum verdict verdict;
	char *reason; /* why, as the last line gives it after "PASS: " */
	bool leaks_fail, errors_fail, objects_fail, peak_fails;

	/* Of the gated processes: sums, but for the peak, which is the highest one's. */
	unsigned gated, left_out;
	unsigned checked; /* those that had a leak check */
	struct trace_summary summary;
	struct totals totals;
	const struct process *peak_process;
	const struct process *unchecked_process, *faulted_process; /* the first of each, or NULL */
	const struct process *killed_process; /* the first of those that were killed or still ran */
	unsigned killed;
	uint64_t sample; /* not 0 if figures by stack are estimates */

	struct trace_amount known;         /* of what FAIL_ON names: covered by the baseline */
	struct trace_amount charged;       /* the rest of it, which the budget must cover */
	struct trace_amount library_owned; /* reachable, with STATUS_RESERVE */
	struct trace_amount
		uncertain; /* charged, but with a stack too short to tell whether it is suppressed or known */
	uint64_t error_count, suppressed_errors;

	GPtrArray *leaks;   /* of the kinds in SHOW, largest first */
	GPtrArray *errors;  /* all that are not suppressed, in the order found */
	GPtrArray *objects; /* struct object_finding, unless suppressed; most numerous first */
	uint64_t surviving_objects, unknown_objects;
	GPtrArray *used_suppressions;
	struct baseline *sites; /* what the run leaked, as a baseline; NULL if nobody needs it */
	GPtrArray *fixed;       /* the baseline's entries that the run did not meet */
	GPtrArray *notices;

	GPtrArray *all_leaks; /* `leaks`, and the indirect ones that hang from them */
};

struct report *report_new(const struct report_input *input);
void report_free(struct report *report);

/* Whether a leak counts against the budget. */
bool report_gates_leak(const struct report *report, const struct leak *leak);

/* Whether a leak is among the reasons why the gate fails. */
bool report_leak_fails(const struct report *report, const struct leak *leak);

bool leak_is_accepted(const struct leak *leak);
