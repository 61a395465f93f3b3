/* The pattern in which a stray write shows: around guarded blocks, and in freed ones with redzones. */
#pragma once

#include "runtime/os/compiler.h"

void pattern_fill(struct range range);
/* The first byte that no longer holds it, or 0. */
uintptr_t pattern_first_change(struct range range);
/* The changed byte on either side of a block that is nearest to it, or 0. Restores the pattern. */
uintptr_t pattern_check_around(struct range before, struct range after);
