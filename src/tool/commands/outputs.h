/* Where a report goes: standard error, the files of OUTPUT and of Valgrind's flags, and GitHub Actions. */
#pragma once

#include "tool/commands/invocation.h"
#include "tool/gate/report.h"

#include <stdio.h>

/* Whether OUTPUT names a .trace. */
bool outputs_want_traces(const struct options *options);

bool outputs_check(const struct invocation *invocation, GError **error);

/* Writes every file that it can, and fails with the first error. `traces` is for a .trace. */
bool outputs_write_files(const struct invocation *invocation, const struct report *report, FILE *traces,
			 GError **error);

/* Call this when a command fails. It removes older reports with the same names, unless new ones have been written. */
void outputs_remove_older(const struct invocation *invocation);

/*
 * Prints the report with one write, so that the reports of processes that end together do not interleave. With
 * `one_of_many`, a pass is not added to GitHub's step summary, which a large test suite would flood.
 */
void outputs_print(const struct invocation *invocation, const struct report *report, bool one_of_many);
