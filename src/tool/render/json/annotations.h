/* The scopes, objects and pools of the JSON report. docs/api.md describes them. */
#pragma once

#include "tool/gate/report.h"

#include <jansson.h>

typedef json_t *json_stack_writer(void *data, const struct stack *stack);

void json_annotations_add(json_t *document, const struct report *report, json_stack_writer *write_stack, void *data);

/* Adds the scopes in which a leak was allocated to its JSON object. */
void json_annotations_add_leak_scopes(json_t *value, const struct report *report, const struct leak *leak);
