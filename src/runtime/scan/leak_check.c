#include "runtime/scan/leak_check.h"

#include "runtime/scan/shared_memory.h"

struct leak_check_hooks leak_check_hooks;

void leak_check(const struct standpoint *own, struct holdings *holdings)
{
	struct marker marker = { .holdings = holdings };

	census_take(&marker.census);
	if (leak_check_hooks.list_pool_blocks)
		leak_check_hooks.list_pool_blocks(&marker.pools.list);
	marker_admit_pool_blocks(&marker);
	/* Many forked children have nothing to answer for, and a large inherited heap. */
	if (marker.census.own_blocks) {
		roots_mark_all(&marker, own);
		if (leak_check_hooks.mark_roots)
			leak_check_hooks.mark_roots(&marker);
		if (!marker_has_reached_all(&marker))
			marker_keep_loaders(&marker);
		if (!marker_has_reached_all(&marker))
			shared_memory_mark(&marker);
		marker_mark_reachable(&marker);
		marker_mark_possible(&marker);
		marker_mark_lost(&marker);
	}
	marker_free(&marker);
}
