/* The result of a scan: a forest that says which sites' blocks point to which. See trace_retention_node. */
#pragma once

#include "common/trace_format.h"
#include "runtime/base/map.h"
#include "runtime/base/memory.h"
#include "runtime/blocks/block.h"

typedef uint32_t retention_id;

/* All zeros, with `with_reachable` set, is empty. An id is the position in its vector, plus 1. */
struct retention {
	bool with_reachable; /* otherwise reachable blocks are only totalled, and their node is 0 */
	void (*on_definite)(const struct block *block); /* or NULL */
	struct trace_amount totals[LEAK_KINDS];
	struct vector list, roots, links;
	struct map by_key, known_links;
	struct trace_root root; /* being scanned; its id is 0 until it holds something */
	uint64_t last_key;
	retention_id last_id;
};

/* Names the root of the blocks that are added from now on with no parent. */
void retention_set_root(struct retention *retention, struct trace_root root);

/* Counts a block. Returns its retention node, which is the parent of the blocks that are first reached from it. */
retention_id retention_add(struct retention *retention, retention_id parent, enum leak_kind kind,
			   const struct block *block);

void retention_link(struct retention *retention, retention_id node, context_id site);

void retention_free(struct retention *retention);
