/* Says what the call that lost a block did with it last. */
#pragma once

#include "common/explain_format.h"
#include "tool/model/merge.h"

/* Adds sentences to `notes`. `function` is the one that is said to have lost the block. */
void step_log_add_notes(const struct trace_view *view, const struct trace_step_log *step_log,
			const struct frame *function, GPtrArray *notes);
