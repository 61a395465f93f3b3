#include "runtime/blocks/index.h"

#include "runtime/base/assertions.h"
#include "runtime/blocks/blocks.h"
#include "runtime/blocks/guarded/guard.h"
#include "runtime/blocks/list.h"
#include "runtime/os/pages.h"

/* The table has a guarded block under an aligned address, up to 15 bytes before its own. */
static void correct_if_guarded(struct block *block)
{
	struct block_history slot;

	if (unlikely(block->state == BLOCK_WATCHED) && blocks_find_guarded(block->address, &slot)) {
		block->address = slot.address;
		block->size = slot.size;
	}
}

static void cover(struct block_index *index, struct range range)
{
	uintptr_t first = range.start >> FILTER_SHIFT, last = range.end >> FILTER_SHIFT;

	index->span.start = smaller(index->span.start, range.start);
	index->span.end = larger(index->span.end, range.end + 1);
	for (uintptr_t region = first; region <= smaller(last, first + FILTER_BITS); region++)
		index->filter[region % FILTER_BITS / 64] |= 1UL << region % 64;
}

static void count(struct block_index *index, context_id site)
{
	index->own_blocks += site >= index->first_site;
	index->may_have_untracked_blocks |= site < index->first_site;
}

void block_index_admit(struct block_index *index, const struct block *block)
{
	count(index, block->site);
	cover(index, (struct range){ block->address, block->address + block->size });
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

/* A forked child spends nothing on the slabs that it has only inherited. */
static void count_slab(struct slab *slab, void *data)
{
	struct block_index *index = data;
	context_id first_site = index->first_site;
	unsigned own = 0, untracked = 0, arrays = 0;

	if (!slab_may_have_own_blocks(slab)) {
		index->may_have_untracked_blocks = true;
		return;
	}
	for (size_t slot = 0; slot < slab->slots; slot++) {
		uint32_t cell = LOAD_RELAXED(&slab->cells[slot]);
		bool is_live = cell & BLOCK_LIVE, is_own = cell >> SLOT_SITE_SHIFT >= first_site;

		own += is_live & is_own;
		untracked += is_live & !is_own;
		arrays += (cell & SLOT_STATE) >= BLOCK_NEW_ARRAY;
	}
	index->own_blocks += own;
	index->may_have_untracked_blocks |= untracked != 0;
	index->may_have_empty_arrays |= arrays || LOAD_RELAXED(&blocks_families_mix);
	if (own)
		cover(index, slab->pages);
}

struct visitor {
	void (*visit)(struct block *block, void *data);
	void *data;
	enum block_selection selection;
};

static void visit_corrected(struct block *block, void *data)
{
	const struct visitor *visitor = data;

	correct_if_guarded(block);
	visitor->visit(block, visitor->data);
}

static void each_in_table(struct visitor visitor)
{
	if (guard_is_in_use)
		table_each(visit_corrected, &visitor);
	else
		table_each(visitor.visit, visitor.data);
}

void block_index_build(struct block_index *index, context_id first_site)
{
	ASSERT_WORLD_STOPPED();
	index->first_site = first_site;
	index->span = (struct range){ UINTPTR_MAX, 0 };
	slab_each(count_slab, index);
	each_in_table((struct visitor){ count_block, index });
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
	if (!table_find_around(address, INDEX_REACH + 16, block))
		return find_large(index, address, block);
	correct_if_guarded(block);
	return address - block->address < larger(block->size, 1);
}

static void visit_slots(const struct visitor *visitor, const struct slab *slab, size_t first, size_t last)
{
	for (size_t slot = first; slot <= last; slot++) {
		if (LOAD_RELAXED(&slab->cells[slot]) & BLOCK_LIVE) {
			struct block block = slab_block(slab, slot);

			visitor->visit(&block, visitor->data);
		}
	}
}

static void visit_slab(struct slab *slab, void *data)
{
	const struct visitor *visitor = data;

	if (visitor->selection == BLOCKS_ALL || slab_may_have_own_blocks(slab))
		visit_slots(visitor, slab, 0, slab->slots - 1U);
}

/* Of a large block, only the part in these pages is visited. */
static void visit_pages(struct range pages, void *data)
{
	const struct visitor *visitor = data;

	for (uintptr_t at = pages.start, end; at < pages.end; at = end) {
		const struct slab *slab = slab_around(at);
		struct block block;

		end = slab ? smaller(slab->pages.end, pages.end) : at + PAGE;
		if (slab && !slab->is_large) {
			visit_slots(visitor, slab, slab_index_around(slab, at), slab_index_around(slab, end - 1));
		} else if (slab && builtin_find_around(slab, at = larger(at, slab_start(slab)), &block) && at < end) {
			block.size = smaller(block.address + block.size, end) - at;
			block.address = at;
			visitor->visit(&block, visitor->data);
		}
	}
}

void blocks_each(enum block_selection selection, void (*visit)(struct block *block, void *data), void *data)
{
	struct visitor visitor = { visit, data, selection };

	if (selection == BLOCKS_CHANGED)
		return pages_each_copied(runs_mapped.ranges.items, runs_mapped.ranges.count, visit_pages, &visitor);
	slab_each(visit_slab, &visitor);
	each_in_table(visitor);
}

void blocks_clear_marks(void)
{
	slab_clear_marks();
	table_clear_marks();
}
