/* Totals one measure by stack, over all threads and processes. `top`, `diff` and the flat formats start from this. */
#pragma once

#include "tool/model/tree.h"

struct usage {
	const struct stack *stack;
	int64_t amount; /* in the measure's unit */
	int64_t blocks;
};

/* Returns a struct usage for each stack whose amount is not zero, largest first. The array owns them. */
GPtrArray *usage_by_stack(const struct model *model, enum measure measure);
