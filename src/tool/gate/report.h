/* The input of every renderer: the findings of the gated processes, with their symbols and the verdict. */
#pragma once

#include "common/gate.h"
#include "tool/gate/baseline.h"
#include "tool/gate/suppression.h"
#include "tool/model/loss.h"
#include "tool/model/resources.h"

extern const char *const verdict_names[VERDICTS]; /* "pass" */

/* How reports speak of each kind of resource. */
extern const struct resource_wording {
	const char *plural;  /* as in FAIL_ON */
	const char *fate;    /* "1 descriptor left open" */
	const char *created; /* "opened by open at" */
	const char *rule;    /* one sentence */
} resource_wordings[RESOURCE_KINDS];

enum leak_status {
	STATUS_NEW,
	STATUS_GROWN,         /* the baseline has its site, with a smaller amount */
	STATUS_KNOWN,         /* the baseline covers it */
	STATUS_LIBRARY_OWNED, /* reachable blocks that libc or libstdc++ keeps; Valgrind frees them */
};

/* All blocks of one kind and status with the same stack. */
struct leak {
	enum leak_kind kind;
	enum leak_status status;
	const struct stack *stack;
	const struct injection *injection; /* the call that had failed, or NULL */
	const struct context *context;     /* one of those that have this stack */
	const struct fingerprint *fingerprint;
	const struct baseline_entry *site; /* what the run leaked at this fingerprint, if it was compared */
	struct trace_amount amount;
	bool estimated; /* scaled up from samples */
	struct process_set seen_in;
	GArray *tests; /* struct test_share: each name once, largest first. NULL if none is known. */

	/*
	 * The indirect leaks that a definite leak retains: their total, and a struct leak_part for each stack, largest
	 * first.
	 */
	struct trace_amount held;
	GPtrArray *parts;

	const GPtrArray *losses; /* struct loss, the commonest first; NULL unless `explain` has looked */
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
	GArray *tests; /* as for a leak */
};

/* All objects of one kind and fate with the same stack. */
struct object_finding {
	const struct object_group *first;
	const struct stack *stack;
	const struct fingerprint *fingerprint;
	struct trace_amount amount;
	struct process_set seen_in;
};

/* All resources of one kind with the same stack; of those without a stack, all with the same description. */
struct resource_finding {
	enum resource_kind kind;
	enum leak_status status;
	const struct stack *stack; /* or NULL */
	const struct fingerprint *fingerprint;
	const struct baseline_entry *site; /* as for a leak */
	struct trace_amount amount;        /* `blocks` is their number */
	struct process_set seen_in;
	const struct resource *first;
	GPtrArray *resources;
	GArray *tests; /* as for a leak */
};

/* All crashes by one signal with the same stack. */
struct crash_finding {
	const struct crash *first;
	const struct stack *stack; /* or NULL */
	const struct fingerprint *fingerprint;
	uint64_t count;
	struct process_set seen_in;
	GArray *tests;                     /* as for a leak */
	const struct injection *injection; /* or NULL */
	bool fails;                        /* only one that follows a failed call can */
};

struct suppression_use {
	const struct suppression *entry;
	struct trace_amount amount;
	uint64_t errors, resources;
};

/* The values of Valgrind's --track-fds. */
enum descriptor_listing { LISTING_NOT_ASKED, LISTING_BAD_CLOSES, LISTING_FINDINGS, LISTING_ALL };

/* What a report is made from. */
struct report_input {
	struct model *model;
	struct fingerprints *fingerprints;
	const GPtrArray *suppressions;   /* the entries of the files */
	struct baseline *baseline;       /* or NULL */
	bool wants_sites;                /* fill in `sites` even without a baseline */
	bool wants_library_owned;        /* count `library_owned` even if reachable blocks are not shown or gated */
	const struct process *command;   /* the run's main process; NULL if there is no process */
	char **command_line;             /* as the user gave it, masked; NULL for saved traces */
	bool has_wait_status;            /* it is known how the command ended */
	int wait_status;                 /* as from waitpid() */
	bool sets_status;                /* the verdict replaces the command's exit status */
	enum descriptor_listing listing; /* what --track-fds asks for */
	const char *user_comment;        /* for Valgrind's XML, or NULL */
};

struct report {
	struct report_input input;
	const struct options *options;

	enum verdict verdict;
	char *reason; /* the text after "PASS: " or "FAIL: " in the report's last line */
	bool leaks_fail, errors_fail, objects_fail, peak_fails, closes_fail, resources_fail;
	struct headline headline; /* the first word of that line */

	/* Sums over the gated processes, except that the peak is the highest of any one process. */
	unsigned gated, left_out;
	unsigned checked; /* those that had a leak check */
	struct trace_summary summary;
	struct totals totals;
	const struct process *peak_process;
	const struct process *unchecked_process, *faulted_process; /* the first of each, or NULL */
	const struct process *killed_process; /* the first of those that were killed or still ran */
	unsigned killed;
	uint64_t sample; /* SAMPLE; if it is not 0, the amounts by stack are estimates */

	struct trace_amount known;         /* leaks of the kinds in FAIL_ON that the baseline covers */
	struct trace_amount charged;       /* the other leaks of those kinds, which count against the budget */
	struct trace_amount library_owned; /* reachable blocks with STATUS_LIBRARY_OWNED */
	/* The part of `charged` whose stacks are too short to tell whether it is suppressed or known. */
	struct trace_amount uncertain;
	uint64_t error_count, suppressed_errors;
	uint64_t failing_crashes, failing_hangs, known_faults; /* after failed calls */
	uint64_t bad_closes;                                   /* a part of `error_count` */

	unsigned tracked; /* the kinds of resource that any gated process tracked, as a set of enum finding */
	struct trace_amount resource_totals[RESOURCE_KINDS]; /* unless suppressed */
	uint64_t charged_resources[RESOURCE_KINDS];          /* of the kinds in FAIL_ON, beyond the baseline */
	uint64_t tolerated_resources[RESOURCE_KINDS];        /* of the other kinds */
	uint64_t known_resources, suppressed_resources;

	GPtrArray *leaks;   /* of the kinds in SHOW, largest first */
	GPtrArray *errors;  /* all that are not suppressed, in the order found */
	GPtrArray *objects; /* struct object_finding, unless suppressed; most numerous first */
	uint64_t surviving_objects, unknown_objects;
	GPtrArray *resources; /* struct resource_finding, of the kinds that are shown; failures first */
	GPtrArray *crashes;   /* struct crash_finding */
	GPtrArray *used_suppressions;
	struct baseline *sites; /* what the run leaked, as a baseline; NULL if nobody needs it */
	GPtrArray *fixed;       /* the baseline's entries that the run did not leak */
	GPtrArray *notices;

	GPtrArray *all_leaks; /* `leaks`, and the indirect leaks that they retain */
};

struct report *report_new(const struct report_input *input);
void report_free(struct report *report);

/* Whether a leak counts against the budget. */
bool report_gates_leak(const struct report *report, const struct leak *leak);

/* Whether a leak is among the reasons why the gate fails. */
bool report_leak_fails(const struct report *report, const struct leak *leak);

/* Whether a summary leaves a leak out: a possible one that is not the user's, who did not ask about it. */
bool report_omits_leak(const struct report *report, const struct leak *leak);

bool leak_is_accepted(const struct leak *leak);

/* Whether an error, or a resource, is among the reasons why the gate fails. */
bool report_error_fails(const struct report *report, const struct error_finding *finding);
bool report_resource_fails(const struct report *report, const struct resource_finding *finding);

/* Whether a crash fails the gate, or goes with a command that failed. Otherwise a test of a child may expect it. */
bool report_crash_is_fatal(const struct report *report, const struct crash_finding *crash);

struct baseline_coverage report_coverage(const struct report *report);
