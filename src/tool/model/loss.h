/* Where a leak's blocks were lost, as `leaktrace explain` has found. */
#pragma once

#include "tool/model/context.h"

enum loss_way { LOSS_UNKNOWN, LOSS_HOLDER_FREED, LOSS_OVERWRITTEN, LOSS_RETURNED, LOSS_WAYS };

struct loss {
	enum loss_way way;
	char *text;       /* "last held by user->label, in a block from user_new, which user_free freed (user.c:42)" */
	GPtrArray *notes; /* further sentences */
	/* Where it was lost; or, with `before`, the first call after that. Both may be NULL. */
	const struct stack *stack, *before;

	/* The last holder, as far as it is known. */
	char *expression;              /* "user->label", or NULL */
	char *member;                  /* "label", or NULL */
	const struct stack *allocated; /* NULL unless it lay in a block */
	int64_t offset;                /* in that block */

	unsigned blocks;         /* how many of those that were followed were lost so */
	unsigned activation;     /* the call whose step log is still to be recorded, or 0 */
	struct stack *own_stack; /* private */
};

void loss_free(struct loss *loss);
