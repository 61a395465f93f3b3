#include "runtime/scan/census.h"

#include "runtime/heap/guard.h"
#include "runtime/heap/heap.h"
#include "runtime/record/bad_free.h"
#include "runtime/record/tree.h"
#include "runtime/scan/block_list.h"

/* The table has a guarded block under an aligned address, up to 15 bytes before its own. */
static void correct_if_guarded(struct block *block)
{
	struct slot slot;

	if (unlikely(block->state == BLOCK_SPECIAL) && guard_find(block->address, &slot)) {
		block->address = slot.address;
		block->size = slot.size;
	}
}

void census_admit(struct census *census, const struct block *block)
{
	uintptr_t first = block->address >> DISTRICT_SHIFT, last = (block->address + block->size) >> DISTRICT_SHIFT;

	census->own_blocks += tree_is_own(block->site);
	census->untracked_blocks += !tree_is_own(block->site);
	census->span.start = smaller(census->span.start, block->address);
	census->span.end = larger(census->span.end, block->address + block->size + 1);
	for (uintptr_t district = first; district <= smaller(last, first + DISTRICTS); district++)
		census->inhabited[district % DISTRICTS / 64] |= 1UL << district % 64;
}

bool census_may_be_empty_array(const struct block *block)
{
	return heap_may_be_empty_array(block->size) &&
	       (block->state >= BLOCK_NEW_ARRAY || LOAD_RELAXED(&bad_free_families_mix));
}

static void count_block(struct block *block, void *data)
{
	struct census *census = data;
	struct block *listed = block->size > CENSUS_REACH ? VECTOR_PUSH(&census->large, struct block) : NULL;

	census_admit(census, block);
	census->may_have_empty_arrays |= census_may_be_empty_array(block);
	if (listed)
		*listed = *block;
}

void census_take(struct census *census)
{
	census->span = (struct range){ UINTPTR_MAX, 0 };
	census_each(count_block, census);
	/* The table yields one sorted run for each grain. */
	block_list_sort(&census->large);
	for (census->hint_mask = 1023; census->hint_mask < smaller(4 * census->large.count, HINT_LIMIT - 1);)
		census->hint_mask = 2 * census->hint_mask + 1;
	census->hints = census->large.count ? memory_map((census->hint_mask + 1) * sizeof *census->hints) : NULL;
}

void census_free(struct census *census)
{
	memory_unmap(census->hints, (census->hint_mask + 1) * sizeof *census->hints);
	vector_free(&census->large);
}

/* The last of the large blocks that starts at or before an address, or else the first. */
static size_t position_of(const struct census *census, uintptr_t address)
{
	const struct block *blocks = census->large.items;
	uint32_t *hint = &census->hints[address >> HINT_SHIFT & census->hint_mask];

	if (blocks[*hint].address > address ||
	    (*hint + 1 < census->large.count && blocks[*hint + 1].address <= address))
		*hint = (uint32_t)block_list_position(&census->large, address);
	return *hint;
}

static bool find_large(const struct census *census, uintptr_t address, struct block *block)
{
	if (!census->hints)
		return false;
	*block = ((const struct block *)census->large.items)[position_of(census, address)];
	return address - block->address < block->size;
}

bool census_search(const struct census *census, uintptr_t address, struct block *block)
{
	if (!block_table_find_around(address, CENSUS_REACH + 16, block))
		return find_large(census, address, block);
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

void census_each(void (*visit)(struct block *block, void *data), void *data)
{
	if (guard_is_in_use)
		block_table_each(visit_corrected, &(struct visitor){ visit, data });
	else
		block_table_each(visit, data);
}
