/* Whether the processes that were checked are enough to pass on. The caller frees every `char *`. */
#pragma once

#include "tool/gate/report.h"

/* Why the result cannot be trusted, or NULL if it can. Needs the gate's own `verdict`. */
char *coverage_explain_gap(const struct report *report);

/* Why no process had a leak check although there is no gap. */
const char *coverage_explain_idle(const struct report *report);

/* Adds a sentence for each glob of ONLY that may be a slip of the pen. */
void coverage_add_notices(const struct report *report, GPtrArray *notices);
