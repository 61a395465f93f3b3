/*
 * The complete, slow unwinder: it interprets the CFI anew at each frame and restores every register. It serves where
 * the cached rules do not (signal frames, hand-written code) and where callee-saved registers matter.
 */
#pragma once

#include "runtime/os/arch.h"

/* Turns a frame's registers into its caller's. False at the outermost frame, or if the caller cannot be found. */
bool step_to_caller(struct registers *registers);

/* Where the function that the frame runs starts, or 0. */
uintptr_t step_function(const struct registers *registers);

/* Whether code without CFI can be taken to keep a frame record at `fp`. */
bool step_trusts_frame_pointer(uintptr_t sp, uintptr_t fp);

/* Whether the calling thread's stack has a signal frame, or is too deep to tell. */
static inline bool step_may_be_in_signal_handler(void)
{
	enum { MAX_HANDLER_FRAMES = 256 };
	struct registers registers;

	arch_capture_registers(&registers);
	for (int i = 0; i < MAX_HANDLER_FRAMES && !registers.interrupted; i++)
		if (!step_to_caller(&registers))
			return false;
	return true;
}
