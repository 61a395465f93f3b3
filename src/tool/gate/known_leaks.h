/*
 * The leaks that runtimes and libraries have by themselves, which no user can mend. A suppression file cannot tell them
 * from the user's: that takes knowing who called whom. docs/runtimes.md lists them.
 */
#pragma once

#include "tool/gate/suppression.h"
#include "tool/model/context.h"

/* An entry that stands for the rule which covers this site, or NULL. */
const struct suppression *known_leaks_match(struct contexts *contexts, const struct context *site);
