/* Turns what the guards find into errors. Call inside a section. */
#pragma once

#include "runtime/engine/bad_free.h"

/* The overflow, underflow or use after free that an access at `address` is, but for its `access` and `stack`. */
struct trace_error guard_errors_describe(const struct block_history *block, uintptr_t address);

/* For a guarded block that is being released. */
void guard_errors_check_padding(struct thread *self, const struct release *release, const struct claim *claim);
/* For a release in guarded memory where no live block starts. */
void guard_errors_refuse_release(struct thread *self, const struct release *release,
				 const struct block_history *nearest);

/* Checks the padding of every live block, and fills in the guards' figures. The world must be stopped. */
void guard_errors_check_all(struct trace_summary *summary);
