/*
 * What changed between two models, by calling context. If both have the same build of a module, its frames are compared
 * by line. Otherwise they are compared by function name, since editing and compiling change everything else.
 */
#pragma once

#include "tool/model/memory.h"

struct change {
	const struct stack *stack; /* the newer model's, if it has the context */
	int64_t before, after;
	int64_t blocks_before, blocks_after;
};

struct growth {
	struct change total; /* without a stack */
	GPtrArray *changes;  /* of the contexts that changed: most growth first, most shrinkage last */
};

/* The models must outlive the result. */
struct growth growth_between(const struct model *older, const struct model *newer, enum measure measure);
struct growth growth_of_rows(const struct model *older, const struct model *newer, enum row_kind kind);
void growth_clear(struct growth *growth);

static inline int64_t change_amount(const struct change *change)
{
	return (int64_t)((uint64_t)change->after - (uint64_t)change->before);
}

static inline int64_t change_blocks(const struct change *change)
{
	return (int64_t)((uint64_t)change->blocks_after - (uint64_t)change->blocks_before);
}
