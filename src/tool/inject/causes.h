/*
 * Tells which findings have one cause. A test suite reaches the same faulty error path from many contexts, and it is
 * shown once. The path lies in the innermost function that the finding's stack shares with the failed call's.
 */
#pragma once

#include "tool/gate/fingerprint.h"

enum cause_sort {
	CAUSE_LEFT_BEHIND, /* a leak or a resource: its stack is where it was made */
	CAUSE_REPLACED,    /* the block that the failed call was to resize */
	CAUSE_FAULT,       /* an error or a crash: its stack is where it happened */
	CAUSE_HANG,
};

/* Both are NULL if the fault is the C library's own. */
struct cause {
	char *identity;      /* with lines; the same in every run of the same binaries */
	char *functions;     /* for its fingerprint: without lines, and without the tests that happened to reach it */
	bool is_in_driver;   /* in a test or in main, rather than in the code that they call */
	bool is_past_driver; /* the failed call had returned to one of those */
};

/* `kind` keeps findings of different kinds apart. */
struct cause causes_find(struct contexts *contexts, struct fingerprints *fingerprints, enum cause_sort sort,
			 unsigned kind, const struct context *finding, const struct context *failure);
void causes_clear(struct cause *cause);
