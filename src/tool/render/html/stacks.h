/* The page's tables of frames and stacks, which everything else refers to by position. assets/stacks.js draws them. */
#pragma once

#include "tool/model/context.h"
#include "tool/render/json/values.h"

struct html_stacks *html_stacks_new(void);

/* Adds "frames" and "stacks" to the document, and frees the rest. */
void html_stacks_finish(struct html_stacks *stacks, json_t *document);

/* The position of a stack, which is added if it is new; null for NULL. */
json_t *html_stacks_add(struct html_stacks *stacks, const struct stack *stack);
