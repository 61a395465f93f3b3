/* Evaluates the DWARF expressions that occur in call frame information. */
#pragma once

#include "runtime/os/arch.h"
#include "runtime/unwind/dwarf.h"

/* The operations that other modules match without evaluating them. */
enum { OP_DEREF = 0x06, OP_BREG0 = 0x70 };

/* Starts with `*value` on the stack and leaves the result there. Fails on what it does not know or cannot read. */
bool expression_evaluate(struct reader code, const struct registers *registers, uintptr_t *value);
