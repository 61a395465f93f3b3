/* VERIFY_STACKS: compares a site's stack with libunwind's walk of the real one. */
#pragma once

#include "runtime/blocks/block.h"

/*
 * `pc` is the wrapper's return address. Returns whether they could be compared; a difference makes the verdict
 * "unchecked".
 */
bool verify_stack(context_id site, uintptr_t pc);
