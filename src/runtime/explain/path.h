/*
 * Follows a pointer out of the calls that have it. A live frame may hold stale copies, but at a return there is no
 * doubt: the pointer is in a result register, has been stored in a caller's frame, or is gone with the call. Hold the
 * lock, with the real return addresses in place.
 */
#pragma once

#include "runtime/explain/returns.h"
#include "runtime/explain/search.h"

/* Starts at the call that has allocated the block. */
void path_begin_at_allocation(struct thread *self, struct subject *subject, const struct registers *frame);
/* Starts anew where a holder has let go. `holder` is the block that this lay in, or 0. */
void path_begin_at_loss(struct thread *self, struct subject *subject, const struct registers *frame, uintptr_t holder);

/*
 * Goes on after a call has returned to `caller`. `is_returned` says for each result register whether it leads to the
 * subject. Returns the caller's variable that the pointer was stored in; its address is 0 if there is none.
 */
struct holder path_continue(struct thread *self, const struct wait *wait, const struct registers *caller,
			    const bool is_returned[2]);

void path_note_unwound(struct subject *subject);
