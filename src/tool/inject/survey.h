/* What the first run of `inject` has shown: the calls that could fail, and what it had without any failure. */
#pragma once

#include "tool/model/merge.h"

struct call {
	uint64_t key;
	int error;
	const struct context *context;
	const struct process *process; /* the first that made it */
	uint64_t launch;               /* the image of the program that this process belongs to */
	unsigned distinct_depth;       /* how many frames it takes to tell it from every earlier call */
};

enum finding_class {
	CLASS_OF_LEAK, /* plus an enum leak_kind, but for LEAK_INDIRECT */
	CLASS_OF_ERROR = LEAK_KINDS,
	CLASS_OF_RESOURCE = CLASS_OF_ERROR + ERROR_KINDS,
	CLASS_OF_CRASH = CLASS_OF_RESOURCE + RESOURCE_KINDS,
	CLASS_OF_HANG,
	CLASS_OF_EXIT,
};

/* One row of a trace that may be a finding. */
struct occurrence {
	unsigned class; /* enum finding_class */
	uint32_t node;
	const void *row; /* a trace_retention_node, trace_error_entry or trace_annotation; NULL for an exit */
};

struct survey {
	GArray *calls;           /* of struct call */
	GHashTable *occurrences; /* by class and stack */
	GHashTable *gated;       /* the executables */
};

struct survey *survey_new(void);
void survey_free(struct survey *survey);

/* A trace_observer for the first run. */
void survey_observe(void *survey, const struct trace_view *view);

/*
 * After that run: keeps the calls of the gated processes that are of these kinds, and are not a test framework's or
 * the C library's own. The first call of each site comes before the second of any.
 */
void survey_choose(struct survey *survey, struct model *model, bool allocations, bool others);

/* The caller frees the array of struct occurrence. */
GArray *survey_occurrences(const struct trace *trace);
bool survey_has_seen(const struct survey *survey, const struct trace_view *view, const struct occurrence *occurrence);
