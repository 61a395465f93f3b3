/* What several formats say about where a leak was lost. The caller frees every `char *`. */
#pragma once

#include "tool/gate/report.h"

/* The commonest way in which the leak's blocks were lost, or NULL if that is not known. */
const struct loss *describe_main_loss(const struct leak *leak);

/* The leak's stack, and then each loss with its stacks and notes, in lines like those of describe_stack(). */
char *describe_leak_stacks(const struct leak *leak);

/* "leaktrace explain -- ./app", or NULL unless a leak that fails the gate could be explained and has not been. */
char *describe_explain_command(const struct report *report);
