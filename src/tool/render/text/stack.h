/* A stack as the text report shows it: in columns, with the user's own frame marked and quoted from its source. */
#pragma once

#include "tool/model/context.h"
#include "tool/render/shared/page.h"

/* `brief` folds recursion, long names and long runs of library frames, drops a test framework's, and bounds the length.
 */
void text_stack_print(struct page *page, const struct stack *stack, bool brief);

/* If `brief`, it also folds a long run of outer frames that the stack `above` had too. */
void text_stack_print_below(struct page *page, const struct stack *stack, const struct stack *above, bool brief);
