/*
 * Recovers the functions that tail calls removed from a stack. Debug information names the target of each call
 * instruction. If that target is not the next frame, it must have jumped there. Stacks then look as they do at -O0, and
 * a leak from `return xmalloc(n);` is attributed to the function with that statement.
 */
#pragma once

#include "tool/symbols/symbols.h"

/*
 * Returns the frames, if any, between `caller`, which is at a return address, and the function named `callee`.
 * `callee_module` is that function's module, or NULL. The caller frees the result.
 */
struct frames *tail_calls_between(struct symbols *symbols, const struct frame *caller, const char *callee,
				  const struct module *callee_module);
