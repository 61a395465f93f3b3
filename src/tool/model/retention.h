/*
 * Who keeps the memory alive that is not lost: the profile's holdings, regrouped by what people call them. Roots with
 * the same name are one keeper, and blocks that the same line made (see stack_telling_frame) are one source.
 */
#pragma once

#include "tool/model/model.h"
#include "tool/symbols/variables.h"

struct named_root {
	const struct root *root;      /* the first of them; NULL if the trace names none */
	const char *variable;         /* for a global with a symbol */
	struct trace_amount retained; /* all that was first reached from it */
};

/* The blocks of one source that are held in one way. It is the end of a path, and may be a step of longer ones. */
struct retention_path {
	const struct named_root *named_root;
	const struct retention_path *parent; /* NULL if the keeper points to them itself */
	const struct retention_site *site;
	struct trace_amount amount, estimate;
	struct trace_amount interior; /* the part of `estimate` that only pointers into a block lead to */
};

struct retention_site {
	const struct frame *origin; /* NULL for an empty stack */
	const struct stack *stack;  /* the one that has most of the bytes */
	unsigned stack_count;
	struct trace_amount amount;
	GPtrArray *paths; /* largest first */
};

struct retention {
	struct trace_amount total;
	GPtrArray *named_roots, *sites; /* largest first */
	struct variables *variables;
};

struct retention *retention_new(const struct model *model);
void retention_free(struct retention *retention);

/* Where a keeper that is one of the user's globals is defined, or NULL. */
const struct definition *retention_definition(const struct retention *retention, const struct named_root *named_root);
