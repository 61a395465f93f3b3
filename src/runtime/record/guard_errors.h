/* Turns what the guards find into errors. Call inside a section. */
#pragma once

#include "runtime/heap/guard.h"
#include "runtime/record/bad_free.h"

/* The overflow, underflow or use after free that an access at `address` is, but for its `access` and `stack`. */
struct trace_error guard_errors_describe(const struct slot *block, uintptr_t address);

/* For a block that is being released: checks its padding and its family. */
void guard_errors_check_release(struct thread *self, const struct release *release, const struct slot *block);

/* For a release in guarded memory where no live block starts. */
void guard_errors_refuse_release(struct thread *self, const struct release *release, const struct slot *nearest);

/* Checks the padding of every live block, and fills in the guards' figures. The world must be stopped. */
void guard_errors_check_all(struct trace_summary *summary);
