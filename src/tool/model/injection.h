/* The calls that were made to fail, and what `leaktrace inject` has tried. */
#pragma once

#include "tool/model/context.h"

struct model;
struct trace;

/* One failed call. A finding of `leaktrace inject` has one of its own. */
struct injection {
	uint64_t key;
	int error; /* errno */
	/* Its `heap_function` is the function that failed, or NULL if the trace has no stacks. */
	struct stack *stack;
	const char *functions; /* interned; the finding's fingerprint, or NULL for a single run with INJECT */
	bool is_hang;
	bool is_in_driver;   /* such findings are listed last */
	bool is_past_driver; /* and these before them, since a test may have ignored the failure */
};

static inline int injection_rank(const struct injection *injection)
{
	return !injection ? 0 : injection->is_in_driver ? 2 : injection->is_past_driver;
}

/* For sorting findings. Either may be NULL. */
static inline int injection_compare(const struct injection *left, const struct injection *right)
{
	return injection_rank(left) - injection_rank(right);
}

void injection_free(struct injection *injection);

/* Whether the trace holds a finding that the model has already, from another shard. */
bool injection_is_repeat(const struct model *model, const struct trace *trace);

/* `context` is that of the trace's failed call. The result belongs to the model. */
const struct injection *injection_merge(struct model *model, const struct trace *trace, const struct context *context);

/* Adds a trace with a TRACE_SEARCH. */
void injection_merge_search(struct model *model, const struct trace *trace);

/* Whether every context was tried, so that a known finding that is missing has been fixed. */
bool injection_search_is_complete(const struct model *model);

/* Whether a program that ends by this signal does so on purpose: by abort, or a trap. */
bool injection_is_giving_up(int signal, const struct stack *stack);
