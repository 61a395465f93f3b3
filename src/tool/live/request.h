/* Asks a LIVE process for a trace with a leak check; see common/live_format.h. */
#pragma once

#include "tool/live/target.h"

/* Returns the descriptor of a file that holds the trace, at its start, or -1. `seconds` bounds each wait. With
 * `in_copy`, the process stops only to make a copy of itself. */
int request_trace(const struct target *target, bool in_copy, unsigned seconds, GError **error);
