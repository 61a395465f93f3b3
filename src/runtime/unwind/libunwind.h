/*
 * UNWINDER=libunwind: takes stacks with the system's libunwind, and leaves them in a walk as walk.h would. Their steps
 * have no checks, so the predictor learns nothing and every stack comes here.
 */
#pragma once

#include "runtime/unwind/walk.h"

/* Call from the runtime's constructor, with its arguments. If libunwind cannot be used, the verdict is "unchecked". */
void libunwind_load(int count, char **arguments, char **environment);
void libunwind_restart_in_child(void);

/*
 * Call these inside a section. They return false, and leave the walk's steps alone, where libunwind would be unsafe or
 * would know less than the runtime's own walker. Without `needs_sp`, which is much slower, a step may lack its `sp`.
 */
bool libunwind_walk_from_caller(struct walk *walk, struct caller caller, bool needs_sp);
bool libunwind_walk_from_registers(struct walk *walk, const struct registers *registers);
