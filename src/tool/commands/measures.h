/* Shared by the commands that show a profile: their flags, and the check that the traces hold the chosen measure. */
#pragma once

#include "tool/commands/invocation.h"
#include "tool/render/text/usage.h"

/* Each leaves its result as it is if the flag was not given. */
bool measures_parse(const struct invocation *invocation, enum measure *measure, GError **error);
bool measures_parse_count(const struct invocation *invocation, const char *flag, unsigned *count, GError **error);

/* Reads --limit and DETAIL. */
bool measures_parse_style(const struct invocation *invocation, struct usage_style *style, GError **error);

/*
 * Fails if a trace lacks the measure, which would otherwise look like zero. Prints a note if the numbers are estimates,
 * or if a process could not be checked. With `gates`, an unchecked process is a failure too.
 */
bool measures_check(const struct model *model, enum measure measure, bool gates, GError **error);

/* Prints a note for each binary that has changed or is missing. Call it after the output. */
void measures_print_notices(const struct model *model);
