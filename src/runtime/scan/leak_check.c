#include "runtime/scan/leak_check.h"

#include "runtime/base/assertions.h"
#include "runtime/record/tree.h"
#include "runtime/resources/registry.h"
#include "runtime/scan/exemptions.h"
#include "runtime/scan/loader_blocks.h"
#include "runtime/scan/lost_blocks.h"
#include "runtime/scan/python_garbage.h"
#include "runtime/scan/seen_leaks.h"
#include "runtime/scan/shared_memory.h"

static void mark_reachable(struct marker *marker, const struct snapshot *own)
{
	roots_mark_all(marker, own);
	exemptions_mark(marker);
	seen_leaks_mark(marker);
	if (!marker_has_reached_all(marker))
		loader_blocks_keep(marker);
	if (!marker_has_reached_all(marker))
		shared_memory_mark(marker);
	marker_mark_reachable(marker);
	exemptions_keep_containers(marker);
	python_garbage_keep(marker);
}

void leak_check(const struct snapshot *own, struct retention *retention)
{
	struct marker marker = { .retention = retention };

	ASSERT_WORLD_STOPPED();
	block_index_build(&marker.index, tree_first_own);
	registry_list_pool_blocks(&marker.pools.list);
	marker_admit_pool_blocks(&marker);
	/* Many forked children have no blocks of their own, and a large inherited heap. */
	if (marker.index.own_blocks) {
		mark_reachable(&marker, own);
		marker_mark_possible(&marker);
		lost_blocks_mark(&marker);
	}
	marker_free(&marker);
}
