/* Examines the traces of a run in which a call has failed. */
#pragma once

#include "tool/gate/fingerprint.h"
#include "tool/inject/survey.h"

/* What a run had that the first did not. */
struct candidate {
	char *cause;
	const struct stack *stack; /* or NULL */
	GByteArray *trace;         /* see excerpt.h */
};

struct outcome {
	const struct survey *survey;
	struct fingerprints *fingerprints;
	GHashTable *found; /* the causes that need no further candidate */
	const struct call *call;
	bool has_timed_out;

	/* The results. */
	GPtrArray *candidates; /* with distinct causes */
	bool gave_up;          /* a process ended on purpose */
	bool is_cut_short;     /* or by a signal */
	bool is_checked;       /* a process in which the call failed ran to its end, or to a fault */
};

void outcome_free_candidate(void *candidate);

/* A trace_observer. */
void outcome_observe(void *outcome, const struct trace_view *view);

/* Call after the last trace. */
void outcome_conclude(struct outcome *outcome, struct model *model);
