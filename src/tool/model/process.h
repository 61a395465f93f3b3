/* The record that is kept of each process, and the choice of which processes are gated (count towards the verdict). */
#pragma once

#include "common/options.h"
#include "common/trace_format.h"
#include "tool/base/amount.h"

#include <glib.h>

enum process_state {
	PROCESS_CHECKED,
	PROCESS_FAULTED,   /* a guard fault ended it: it has errors, but no leak check */
	PROCESS_UNCHECKED, /* see `reason`; if it is gated, the whole result is unchecked */
	PROCESS_KILLED,    /* killed before its check: it is listed, and does not fail the gate */
	PROCESS_RUNNING,   /* still running when the command ended: treated like a killed one */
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

struct injection;

struct process {
	int pid, parent;
	char *executable;
	char *directory; /* NULL without a trace */
	char **command;  /* never empty */
	enum process_state state;
	char *reason;     /* why it is unchecked; a sentence about the process, without a full stop */
	char *own_module; /* a file of the user's (outside the system's directories) that it ran, or NULL */
	enum gating gating;

	bool traced;                       /* it left a trace; otherwise the fields below are zero */
	const char *allocator;             /* "glibc", "jemalloc" */
	unsigned runners;                  /* a set of enum trace_runner */
	const struct injection *injection; /* the call that failed in it, or NULL */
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

/* Whether it is the system's bash or dash, whose handling of its own descriptors no script can change. */
bool process_is_system_shell(const struct process *process);

/* Whether it is a tool of a language that users install for themselves. It may load their code, as a macro. */
bool process_is_toolchain(const struct process *process);

/* Whether one glob of ONLY or SKIP names the process. */
bool process_matches(const struct process *process, const char *glob);

/*
 * Decides from ONLY, SKIP and `own_module` whether a process is gated. GATED_AS_NONE_IS_YOURS is provisional: it lasts
 * until a process that ran the user's code is added.
 */
enum gating process_choose_gating(const struct process *process, const char *only, const char *skip);
bool process_is_gated(const struct process *process);

/* Why it is gated or left out, worded to follow "because". The caller frees it. */
char *process_explain_gating(const struct process *process);

/* The first few processes in which a finding was seen. `more` says that there were others. */
enum { PROCESS_SET_LIMIT = 4 };

struct process_set {
	const struct process *processes[PROCESS_SET_LIMIT];
	unsigned count;
	bool more;
	bool more_names; /* and that some of those are named unlike all of these */
};

bool process_set_contains(const struct process_set *set, const struct process *process);
void process_set_add(struct process_set *set, const struct process *process);
void process_set_merge(struct process_set *set, const struct process_set *others);

/* The blocks that are definitely or indirectly lost. */
static inline struct trace_amount totals_lost(const struct totals *totals)
{
	struct trace_amount lost = totals->kinds[LEAK_DEFINITE];

	amount_add(&lost, totals->kinds[LEAK_INDIRECT]);
	return lost;
}
