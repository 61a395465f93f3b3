/* One look at a running process: a trace of it, with its resident set and its resources added. */
#pragma once

#include "common/options.h"
#include "tool/live/target.h"

/* Whether the check runs in a copy of the process, if there is room for one. If not, the process stops for all of it.
 */
enum look_copy { COPY_UNLESS_FILTERED, COPY_NEVER, COPY_DESPITE_FILTER };

struct look_settings {
	const struct options *options; /* for ARGUMENTS */
	bool stops;                    /* for a leak check; otherwise the trace has only the counters */
	unsigned seconds;              /* bounds each wait for the process */
	enum look_copy copy;
};

/* The bytes of the trace, or NULL. */
GByteArray *look_take(const struct target *target, struct look_settings settings, GError **error);
