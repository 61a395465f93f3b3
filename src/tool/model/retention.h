/*
 * What keeps the memory that is not lost alive, for `why`. This regroups the profile's retention nodes by the names
 * that the user sees: roots with the same name are merged, and so are blocks that the same source line allocated (see
 * stack_origin_frame).
 */
#pragma once

#include "tool/model/model.h"
#include "tool/symbols/variables.h"

/* All roots that have the same name. */
struct named_root {
	const struct root *root;      /* the first root with this name; NULL if the trace names none */
	const char *variable;         /* for a global with a symbol */
	struct trace_amount retained; /* all that was first reached from it */
};

/* The blocks of one site that are reached by one path from a root. Longer paths may continue from here. */
struct retention_path {
	const struct named_root *named_root;
	const struct retention_path *parent; /* NULL if the root points to the blocks directly */
	const struct retention_site *site;
	struct trace_amount amount, estimate;
	struct trace_amount interior; /* the part of `estimate` that only interior pointers reach */
	uint64_t inherited;           /* blocks of the parent process, which are only a step */
	const char *member;           /* the expression for the pointer to most of the blocks, or NULL */
	uint64_t member_bytes;        /* private */
};

/* All blocks that one source line allocated. */
struct retention_site {
	const struct frame *origin; /* NULL for an empty stack */
	const struct stack *stack;  /* the one that has most of the bytes */
	unsigned stack_count;
	struct trace_amount amount;
	GPtrArray *paths; /* largest first */
};

/* The mappings of one stack that one path keeps from being lost. */
struct retention_mapping {
	const struct stack *stack, *holders[MAPPING_HOLDERS]; /* nearest first, then NULL */
	struct named_root named_root;
	struct trace_amount amount;
};

struct retention {
	struct trace_amount total;
	GPtrArray *named_roots, *sites, *mappings; /* largest first */
	GPtrArray *steps, *idle_roots;             /* private: the sites and roots that have only inherited blocks */
	struct variables *variables;               /* the model's */
};

struct retention *retention_new(const struct model *model);
void retention_free(struct retention *retention);

/* Where a root is defined, if it is one of the user's globals; otherwise NULL. */
const struct definition *retention_definition(const struct retention *retention, const struct named_root *named_root);
