/* SARIF's messages, locations and stacks. Stacks share the values of their frames. */
#pragma once

#include "tool/model/context.h"
#include "tool/render/json/values.h"

/* Paths below `root` become relative to it. */
struct sarif_places *sarif_places_new(const char *root);
void sarif_places_free(struct sarif_places *places);

/* Takes `text`. */
json_t *sarif_places_message(char *text);

/* The value of `originalUriBaseIds`. */
json_t *sarif_places_bases(const struct sarif_places *places);

/* Where a result belongs: the stack's marked line in the repository, else the executable, else NULL. */
json_t *sarif_places_location(struct sarif_places *places, const struct stack *stack, const char *executable);

/* Adds a sentence to a result's message, as a link to the stack's marked line if there is a stack. */
void sarif_places_add_sentence(struct sarif_places *places, json_t *result, const char *text,
			       const struct stack *stack);

/* Adds a stack to a result's `stacks`, and to its `codeFlows`, which is what GitHub shows. Nothing for NULL. */
void sarif_places_add_stack(struct sarif_places *places, json_t *result, const char *title, const struct stack *stack);
