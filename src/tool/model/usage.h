/* A measure by stack, over all threads and processes: what `top`, `diff` and the flat formats start from. */
#pragma once

#include "tool/model/tree.h"

struct usage {
	const struct stack *stack;
	int64_t amount; /* in the measure's unit */
	int64_t blocks;
};

/* One for each stack that has some of the measure, largest first. The array owns them. */
GPtrArray *usage_by_stack(const struct model *model, enum measure measure);
