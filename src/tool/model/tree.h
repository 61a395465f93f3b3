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
	MEASURES
};

extern const struct measure_spec {
	const char *name;
	const char *title;
	bool in_bytes;
} measure_table[MEASURES];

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
