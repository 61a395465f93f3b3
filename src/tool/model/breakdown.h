/*
 * What the HTML report needs of single processes, which merging otherwise adds up. It is collected only if OUTPUT names
 * such a report, and whole profiles only for a few processes, so that memory does not grow with their number.
 */
#pragma once

#include "tool/model/annotations.h"

/* So many processes with the highest peaks keep their profile, and as many that lost the most. */
enum { BREAKDOWN_LEADERS = 16 };

/* Bytes. A context may have several of these, which add up. */
struct process_site {
	const struct context *context;
	int64_t leaked, live, peak, allocated;
};

/* A trace_change. */
struct process_change {
	const struct context *context;
	uint64_t time;
	int64_t blocks, bytes;
};

struct process_profile {
	const struct process *process;
	GArray *sites;     /* struct process_site */
	GArray *timeline;  /* struct trace_moment */
	GArray *changes;   /* struct process_change */
	uint64_t interval; /* of the changes, in ns; 0 if the trace does not record them */
};

/* What an occurrence is of: an enum leak_kind, or one of these. */
enum { OCCURRENCE_OF_OBJECTS = LEAK_KINDS, OCCURRENCE_OF_ERROR /* plus an enum error_kind */ };

/* A process had a finding in this context. A process_set names only the first few. */
struct occurrence {
	const struct process *process;
	const struct context *context;
	unsigned what;
};

struct breakdown {
	GPtrArray *profiles; /* highest peak first */
	GArray *occurrences;
};

struct breakdown *breakdown_new(void);
void breakdown_free(struct breakdown *breakdown);
void breakdown_merge(struct model *model, const struct annotation_source *source);
