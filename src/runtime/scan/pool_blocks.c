#include "runtime/scan/pool_blocks.h"

#include "runtime/blocks/list.h"

static uintptr_t end_of(const struct block *block)
{
	return block->address + larger(block->size, 1);
}

void pool_blocks_arrange(struct pool_blocks *pools)
{
	struct block *blocks = pools->list.items;
	size_t count = pools->list.count, kept = 0;

	if (!count)
		return;
	block_list_sort(&pools->list);
	for (size_t i = 0; i < count; i++)
		if (i + 1 == count || end_of(&blocks[i]) <= blocks[i + 1].address)
			blocks[kept++] = blocks[i];
	pools->marks = memory_map(kept);
	pools->list.count = pools->marks ? kept : 0;
	for (size_t i = 0; i < pools->list.count; i++)
		blocks[i].mark = &pools->marks[i];
}

void pool_blocks_free(struct pool_blocks *pools)
{
	memory_unmap(pools->marks, pools->list.count);
	vector_free(&pools->list);
}
