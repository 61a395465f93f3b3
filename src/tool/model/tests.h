/* The test cases in which a finding's blocks were allocated, or in which it happened. */
#pragma once

#include "tool/model/process.h"

struct symbols;
struct trace;

struct test_share {
	const char *name;              /* interned; NULL until the process's runner has been asked */
	const struct process *process; /* only where there is no name */
	struct trace_amount amount;    /* for what is no memory, `blocks` is the number */
};

/* The interned name of each node's test, parallel to the trace's nodes; NULL if it has none. The caller frees it. */
const char **tests_of_nodes(struct symbols *symbols, const struct trace *trace);
/* Looks a node's id up in that. */
const char *tests_of_node(const char *const *names, const struct trace *trace, uint32_t node);

/*
 * Appends to an array of struct test_share, which is made if need be. `name` is what the test framework said, or NULL.
 * Nothing is added if the process had no runner either.
 */
void tests_add(GArray **shares, const char *name, const struct process *process, struct trace_amount amount);
void tests_add_all(GArray **shares, const GArray *more);
