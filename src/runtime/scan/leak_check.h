/* Sorts the live blocks into definite, indirect, possible and reachable. */
#pragma once

#include "runtime/scan/roots.h"

/* Needs the world stopped and faults caught. Before another check, call blocks_clear_marks(). */
void leak_check(const struct snapshot *own, struct retention *retention);
