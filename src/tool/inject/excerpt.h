/*
 * Writes a trace that holds one finding and the call that failed, from the model's contexts. Such traces go through the
 * gate and into saved results like any other, so shards can be merged.
 */
#pragma once

#include "tool/model/context.h"

struct excerpt;

/* `arguments` ends with NULL. `test` names the test case of all its stacks, or is NULL. */
struct excerpt *excerpt_new(struct trace_process process, const char *executable, const char *directory,
			    char *const *arguments, const char *test);

/* These give the id to use in a record; 0 for NULL. */
uint32_t excerpt_node(struct excerpt *excerpt, const struct context *context);
uint32_t excerpt_module(struct excerpt *excerpt, const struct module *module);

/* Adds a record, with up to two strings. */
void excerpt_add(struct excerpt *excerpt, uint32_t type, const void *record, size_t size, const char *first,
		 const char *second);

/* Frees the excerpt. */
GByteArray *excerpt_finish(struct excerpt *excerpt);
