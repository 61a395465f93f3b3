/*
 * The snapshots of one process are a series, and must not be added up. This passes traces on to an input, but of each
 * process only the last: its trace at exit, or else its latest snapshot or live profile.
 */
#pragma once

#include "tool/trace/input.h"

struct latest *latest_new(struct trace_input input);
void latest_free(struct latest *latest);

/* Where to read traces into. Every trace is still copied. */
struct trace_input latest_input(struct latest *latest);

/* Passes on the snapshots that were held back. Returns how many were left out since the last call. */
unsigned latest_flush(struct latest *latest);
