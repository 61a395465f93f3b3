#include "runtime/blocks/index.h"

#include "runtime/base/assertions.h"
#include "runtime/blocks/blocks.h"
#include "runtime/blocks/guarded/guard.h"
#include "runtime/blocks/list.h"

/* The table has a guarded block under an aligned address, up to 15 bytes before its own. */
static void correct_if_guarded(struct block *block)
{
	struct block_history slot;

	if (unlikely(block->state == BLOCK_WATCHED) && blocks_find_guarded(block->address, &slot)) {
		block->address = slot.address;
		block->size = slot.size;
	}
}

void block_index_admit(struct block_index *index, const struct block *block)
{
	uintptr_t first = block->address >> FILTER_SHIFT, last = (block->address + block->size) >> FILTER_SHIFT;

	index->own_blocks += block->site >= index->first_site;
	index->untracked_blocks += block->site < index->first_site;
	index->span.start = smaller(index->span.start, block->address);
	index->span.end = larger(index->span.end, block->address + block->size + 1);
	for (uintptr_t region = first; region <= smaller(last, first + FILTER_BITS); region++)
		index->filter[region % FILTER_BITS / 64] |= 1UL << region % 64;
}

bool block_may_be_empty_array(const struct block *block)
{
	return heap_may_be_empty_array(block->size) &&
	       (block->state >= BLOCK_NEW_ARRAY || LOAD_RELAXED(&blocks_families_mix));
}

static void count_block(struct block *block, void *data)
{
	struct block_index *index = data;
	struct block *listed = block->size > INDEX_REACH ? VECTOR_PUSH(&index->large, struct block) : NULL;

	block_index_admit(index, block);
	index->may_have_empty_arrays |= block_may_be_empty_array(block);
	if (listed)
		*listed = *block;
}

void block_index_build(struct block_index *index, context_id first_site)
{
	ASSERT_WORLD_STOPPED();
	index->first_site = first_site;
	index->span = (struct range){ UINTPTR_MAX, 0 };
	blocks_each(count_block, index);
	/* The table yields one sorted run for each grain. */
	block_list_sort(&index->large);
	for (index->hint_mask = 1023; index->hint_mask < smaller(4 * index->large.count, HINT_LIMIT - 1);)
		index->hint_mask = 2 * index->hint_mask + 1;
	index->hints = index->large.count ? memory_map((index->hint_mask + 1) * sizeof *index->hints) : NULL;
}

void block_index_free(struct block_index *index)
{
	memory_unmap(index->hints, (index->hint_mask + 1) * sizeof *index->hints);
	vector_free(&index->large);
}

/* The last of the large blocks that starts at or before an address, or else the first. */
static size_t position_of(const struct block_index *index, uintptr_t address)
{
	const struct block *blocks = index->large.items;
	uint32_t *hint = &index->hints[address >> HINT_SHIFT & index->hint_mask];

	if (blocks[*hint].address > address || (*hint + 1 < index->large.count && blocks[*hint + 1].address <= address))
		*hint = (uint32_t)block_list_position(&index->large, address);
	return *hint;
}

static bool find_large(const struct block_index *index, uintptr_t address, struct block *block)
{
	if (!index->hints)
		return false;
	*block = ((const struct block *)index->large.items)[position_of(index, address)];
	return address - block->address < block->size;
}

bool block_index_search(const struct block_index *index, uintptr_t address, struct block *block)
{
	if (!blocks_find_around(address, INDEX_REACH + 16, block))
		return find_large(index, address, block);
	correct_if_guarded(block);
	return address - block->address < larger(block->size, 1);
}

struct visitor {
	void (*visit)(struct block *block, void *data);
	void *data;
};

static void visit_corrected(struct block *block, void *data)
{
	const struct visitor *visitor = data;

	correct_if_guarded(block);
	visitor->visit(block, visitor->data);
}

void blocks_each(void (*visit)(struct block *block, void *data), void *data)
{
	if (guard_is_in_use)
		table_each(visit_corrected, &(struct visitor){ visit, data });
	else
		table_each(visit, data);
}
