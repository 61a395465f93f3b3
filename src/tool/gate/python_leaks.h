/* What CPython and its extensions lose only once, as the interpreter starts and as modules are imported; and what
 * pandas loses. */
#pragma once

#include "tool/gate/suppression.h"
#include "tool/model/context.h"

/* An entry that stands for the rule which covers this site, or NULL. */
const struct suppression *python_leaks_match(struct contexts *contexts, const struct context *site);
