/* Sorts the live blocks into definite, indirect, possible and reachable. */
#pragma once

#include "runtime/scan/roots.h"

/* The API's part in a scan. */
struct leak_check_hooks {
	void (*list_pool_blocks)(struct vector *blocks);
	void (*mark_roots)(struct marker *marker);
};

extern INTERNAL struct leak_check_hooks leak_check_hooks;

/* Needs the world stopped and faults caught. Before another check, call block_table_clear_marks(). */
void leak_check(const struct standpoint *own, struct holdings *holdings);
