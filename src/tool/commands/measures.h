/* What the commands that look at a profile share: their flags, and the check that the traces have what is asked for. */
#pragma once

#include "tool/commands/invocation.h"
#include "tool/render/text/usage.h"

/* Each leaves its result as it is if the flag was not given. */
bool measures_parse(const struct invocation *invocation, enum measure *measure, GError **error);
bool measures_parse_count(const struct invocation *invocation, const char *flag, unsigned *count, GError **error);

/* From --limit and DETAIL. */
bool measures_parse_style(const struct invocation *invocation, struct usage_style *style, GError **error);

/*
 * Fails if a trace lacks the measure, rather than have it look empty. Says so if the figures are estimates, or if a
 * process could not be checked; a command that `gates` on the figures fails for that too.
 */
bool measures_check(const struct model *model, enum measure measure, bool gates, GError **error);

/* Names the files that were found changed or missing. Call it after the output. */
void measures_print_notices(const struct model *model);
