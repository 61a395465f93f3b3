/*
 * Gives each calling context a number that is the same in every run of the same binaries. It hashes build ids and
 * offsets, for the innermost 64 frames.
 */
#pragma once

#include "runtime/record/tree.h"

/* Call before the first allocation. From then on no tree is swept, since keys are remembered by site. */
void keys_start(void);

/* Never 0. Call inside a section. */
uint64_t keys_of(context_id site);
/* Whether that has been asked for this site. */
bool keys_has_seen(context_id site);
