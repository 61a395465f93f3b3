/* What is remembered of each process, and which processes the gate answers for. */
#pragma once

#include "common/options.h"
#include "common/trace_format.h"
#include "tool/base/amount.h"

#include <glib.h>

enum process_state {
	PROCESS_CHECKED,
	PROCESS_FAULTED,   /* a guard fault ended it: it has errors, but no leak check */
	PROCESS_UNCHECKED, /* see `reason`; if it is gated, so is the whole result */
	PROCESS_KILLED,    /* killed outright: listed, and does not fail the gate */
	PROCESS_RUNNING,   /* still ran when the command ended: the same */
};

enum gating {
	GATED_AS_YOURS,
	GATED_BY_ONLY,
	GATED_AS_NONE_IS_YOURS,
	GATED_AS_UNKNOWN,
	LEFT_OUT_AS_SYSTEM,
	LEFT_OUT_BY_ONLY,
	LEFT_OUT_BY_SKIP,
	LEFT_OUT_AS_CHILD,
};

/* Blocks by verdict. A suppressed block counts only as suppressed. */
struct totals {
	struct trace_amount kinds[LEAK_KINDS], suppressed;
};

struct process {
	int pid, parent;
	char *executable;
	char *directory; /* NULL without a trace */
	char **command;  /* never empty */
	enum process_state state;
	char *reason;     /* why it is unchecked; a sentence about the process, without a full stop */
	char *own_module; /* the file outside the system's directories that makes it yours, or NULL */
	enum gating gating;

	bool traced;           /* otherwise the rest is zero */
	const char *allocator; /* "glibc", "jemalloc" */
	struct trace_process record;
	struct trace_summary summary;
	struct totals totals;
};

/* A process that left no trace. */
struct untraced_process {
	int pid, parent; /* reports show 0 for an id that is not known */
	char *executable;
	enum process_state state;
	char *reason; /* such as "./app is statically linked, so ..."; may be NULL, unless it is PROCESS_UNCHECKED */
	bool trace_was_deleted; /* it is gated even as a system program, since it may have loaded the user's code */
	bool is_placeholder; /* it represents any number of processes of which nothing is known, and is always gated */
};

void process_free(struct process *process);
const char *process_name(const struct process *process);
const char *process_state_name(const struct process *process);

/* Why a process that is unchecked or faulted has no leak check, in a sentence that names it. The caller frees it. */
char *process_explain_state(const struct process *process);

/* Whether one glob of ONLY or SKIP names the process. */
bool process_matches(const struct process *process, const char *glob);

/* How ONLY, SKIP and `own_module` place a process; GATED_AS_NONE_IS_YOURS holds until one of yours turns up. */
enum gating process_choose_gating(const struct process *process, const char *only, const char *skip);
bool process_is_gated(const struct process *process);

/* Why it is gated or left out, worded to follow "because". The caller frees it. */
char *process_explain_gating(const struct process *process);

/* The first few processes in which something was seen. */
enum { PROCESS_SET_LIMIT = 4 };

struct process_set {
	const struct process *processes[PROCESS_SET_LIMIT];
	unsigned count;
	bool more;
};

bool process_set_contains(const struct process_set *set, const struct process *process);
void process_set_add(struct process_set *set, const struct process *process);
void process_set_merge(struct process_set *set, const struct process_set *others);

/* Definitely or indirectly. */
static inline struct trace_amount totals_lost(const struct totals *totals)
{
	struct trace_amount lost = totals->kinds[LEAK_DEFINITE];

	amount_add(&lost, totals->kinds[LEAK_INDIRECT]);
	return lost;
}
