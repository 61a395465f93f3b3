/* One look at a running process: a trace of it, with its resident set and its resources added. */
#pragma once

#include "common/options.h"
#include "tool/live/target.h"

struct look_settings {
	const struct options *options; /* for ARGUMENTS */
	bool stops;                    /* for a leak check; otherwise the trace has only the counters */
	unsigned seconds;              /* bounds each wait for the process */
	bool avoids_copy;              /* the process stops for the whole check */
};

/* The bytes of the trace, or NULL. */
GByteArray *look_take(const struct target *target, struct look_settings settings, GError **error);
