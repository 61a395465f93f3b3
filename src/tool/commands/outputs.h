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

/* For a command that fails. Unless it got as far as writing its reports, this removes older ones of their names. */
void outputs_remove_older(const struct invocation *invocation);

/*
 * Prints the report in one piece, so that those of processes that end together do not mix. `one_of_many` keeps a
 * pass out of GitHub's step summary, which a test suite's worth of them would flood.
 */
void outputs_print(const struct invocation *invocation, const struct report *report, bool one_of_many);
