/*
 * Recovers functions that an optimiser's tail calls took off the stack. Debug information says whom each call
 * instruction calls; if that is not the next frame, it must have jumped there. Stacks then look as they do at -O0,
 * and the leak of `return xmalloc(n);` is put down to the function that says so.
 */
#pragma once

#include "tool/symbols/symbols.h"

/*
 * The frames, maybe none, between `caller`, which is at a return address, and the function named `callee`, which is
 * in `callee_module` or in none. The caller frees the result.
 */
struct frames *tail_calls_between(struct symbols *symbols, const struct frame *caller, const char *callee,
				  const struct module *callee_module);
