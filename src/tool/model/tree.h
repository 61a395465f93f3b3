/* The calling-context tree by function, for one measure: what `tree` prints and a flame graph draws. */
#pragma once

#include "tool/model/model.h"

enum measure {
	MEASURE_LEAKED,
	MEASURE_LIVE,
	MEASURE_PEAK,
	MEASURE_ALLOCATED,
	MEASURE_ALLOCATIONS,
	MEASURE_SHORT_LIVED,
	MEASURE_DESCRIPTORS, /* these five are in the order of enum resource_kind */
	MEASURE_STREAMS,
	MEASURE_MAPPINGS,
	MEASURE_THREADS,
	MEASURE_CHILDREN,
	MEASURES
};

extern const struct measure_spec {
	const char *name;
	const char *title;
	bool in_bytes;
	const char *noun; /* for one of what it counts */
} measure_table[MEASURES];

/* The member of enum finding for the resource that a measure counts, or 0. */
static inline unsigned measure_finding(enum measure measure)
{
	return measure >= MEASURE_DESCRIPTORS ? FINDING_OF_RESOURCE(measure - MEASURE_DESCRIPTORS) : 0;
}

struct tree_node {
	const struct frame *frame; /* this function's first frame; NULL at the root and for omitted frames */
	int64_t total, self;
	GPtrArray *children; /* largest first */
};

struct tree_request {
	enum measure measure;
	bool inverted;               /* the root's children are the allocating functions, and theirs the callers */
	bool by_line;                /* keep a function's lines apart */
	const struct thread *thread; /* NULL for all */
};

struct tree {
	struct tree_node *root;
	GPtrArray *nodes;
};

/* A site's share of a measure. One thread's share of the peak can be negative. */
int64_t tree_measure(const struct site *site, enum measure measure);

struct tree *tree_new(const struct model *model, const struct tree_request *request);
void tree_free(struct tree *tree);
