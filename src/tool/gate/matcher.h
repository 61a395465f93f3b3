/*
 * Matches stacks against suppression entries. The entries form a trie of steps that a stack walks once, so the cost
 * hardly depends on their number.
 */
#pragma once

#include "tool/gate/suppression.h"
#include "tool/model/context.h"

/* `entries` must outlive the matcher. */
struct matcher *matcher_new(const GPtrArray *entries, struct contexts *contexts);
void matcher_free(struct matcher *matcher);

/* Returns an entry that has one of `targets` and matches the stack, and marks it as used. Returns NULL if none does. */
const struct suppression *matcher_find(struct matcher *matcher, const struct context *context, unsigned targets);

/* What Valgrind calls a heap function's frame. */
const char *matcher_valgrind_name(enum heap_function function);
