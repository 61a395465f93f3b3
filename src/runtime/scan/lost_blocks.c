#include "runtime/scan/lost_blocks.h"

#include "runtime/blocks/list.h"
#include "runtime/record/tree.h"
#include "runtime/scan/marks.h"
#include "runtime/scan/scanner.h"

enum { MOST_SORTED = 1 << 20 };

/*
 * As in Valgrind, a lost block is a clique leader until a later one turns out to point to it; so the first block of a
 * cycle stays.
 */
static void make_leader_if_lost(struct block *block, void *data)
{
	struct marker *marker = data;

	if (*block->mark != UNREACHED || !tree_is_own(block->site))
		return;
	*block->mark = LEADER;
	marker->leader = block->mark;
	marker_enqueue(marker, block, 0);
	scanner_drain(marker);
}

static void list_if_lost(struct block *block, void *data)
{
	struct marker *marker = data;
	struct block *listed =
		*block->mark == LEADER || *block->mark == FOLLOWER ? VECTOR_PUSH(&marker->lost, struct block) : NULL;

	if (listed) {
		*listed = *block;
		*block->mark = UNREACHED;
	}
}

/*
 * Which block of a cycle comes first would depend on the allocator's sizes and history. Sites are numbered as they are
 * first used, so in their order it is the block that the program made first, in every run.
 */
static void choose_leaders_by_site(struct marker *marker)
{
	marker_each_block(marker, BLOCKS_OWN, list_if_lost);
	block_list_sort_by_site(&marker->lost);
	VECTOR_EACH (struct block, block, &marker->lost)
		make_leader_if_lost(block, marker);
	vector_free(&marker->lost);
}

static void count_if_leader(struct block *block, void *data)
{
	if (*block->mark == LEADER) {
		marker_count(data, block, LEAK_DEFINITE, COUNTED);
		scanner_drain(data);
	}
}

void lost_blocks_mark(struct marker *marker)
{
	if (!marker_uncounted(marker))
		return;
	marker->phase = PHASE_LEADERS;
	marker_each_block(marker, BLOCKS_OWN, make_leader_if_lost);
	if (marker->has_cycle && marker_uncounted(marker) <= MOST_SORTED)
		choose_leaders_by_site(marker);
	marker->phase = PHASE_INDIRECT;
	marker_each_block(marker, BLOCKS_OWN, count_if_leader);
}
