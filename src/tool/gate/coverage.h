/* Decides whether enough processes were checked for a pass to be trusted. The caller frees every `char *`. */
#pragma once

#include "tool/gate/report.h"

/* Returns why the result cannot be trusted, or NULL if it can. report->verdict must hold the gate's result. */
char *coverage_explain_gap(const struct report *report);

/* Returns why no process had a leak check, in a run for which coverage_explain_gap() found no problem. */
const char *coverage_explain_idle(const struct report *report);

/* Adds a notice for each glob of ONLY that matches no process, and so may be a typo. */
void coverage_add_notices(const struct report *report, GPtrArray *notices);
