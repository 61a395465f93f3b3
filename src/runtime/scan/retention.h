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
	bool with_inherited; /* paths lead through the blocks that a forked child inherited */
	void (*on_definite)(const struct block *block); /* or NULL */
	struct trace_amount totals[LEAK_KINDS];
	struct vector list, roots, links;
	struct vector pointers;  /* of struct trace_pointer, parallel to `list`; only `with_reachable` */
	struct vector variables; /* of struct trace_variable */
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

/* The same for an inherited block, which is only a step on the paths to others. */
retention_id retention_add_inherited(struct retention *retention, retention_id parent, const struct block *block);

/* Whether the node that was just returned is a new one, and so has yet to be given its pointer. */
static inline bool retention_lacks_pointer(const struct retention *retention, retention_id node)
{
	return retention->with_reachable && node > retention->pointers.count;
}

/* `holder` is the block that has the pointer at `place`, or NULL. */
void retention_set_pointer(struct retention *retention, retention_id node, const struct block *holder, uintptr_t place,
			   bool is_to_start);

void retention_link(struct retention *retention, retention_id node, context_id site);

void retention_free(struct retention *retention);
