/* Asks a LIVE process for a trace with a leak check; see common/live_format.h. */
#pragma once

#include "tool/live/target.h"

/* Returns the descriptor of a file that holds the trace, at its start, or -1. `seconds` bounds each wait. */
int request_trace(const struct target *target, unsigned seconds, GError **error);
