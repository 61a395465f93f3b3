#include "runtime/scan/leak_check.h"

void leak_check(const struct standpoint *own, struct holdings *holdings)
{
	struct marker marker = { .holdings = holdings };

	census_take(&marker.census);
	/* Many forked children have nothing to answer for, and a large inherited heap. */
	if (marker.census.own_blocks) {
		roots_mark_all(&marker, own);
		marker_mark_reachable(&marker);
		marker_mark_possible(&marker);
		marker_mark_lost(&marker);
	}
	marker_free(&marker);
}
