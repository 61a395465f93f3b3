/* Sorts the live blocks into definite, indirect, possible and reachable. */
#pragma once

#include "runtime/scan/roots.h"

/* Needs the world stopped and faults caught. Before another check, call block_table_clear_marks(). */
void leak_check(const struct standpoint *own, struct holdings *holdings);
