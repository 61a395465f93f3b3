#include "runtime/scan/pool_blocks.h"

static uintptr_t end_of(const struct block *block)
{
	return block->address + larger(block->size, 1);
}

/* Of two blocks at one address, the outer comes first. */
static bool precedes(const struct block *left, const struct block *right)
{
	return left->address != right->address ? left->address < right->address : left->size > right->size;
}

static void sift_down(struct block *blocks, size_t at, size_t count, struct block moved)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(&blocks[child], &blocks[child + 1]);
		if (!precedes(&moved, &blocks[child]))
			break;
		blocks[at] = blocks[child];
	}
	blocks[at] = moved;
}

/* qsort may allocate. */
static void heap_sort(struct block *blocks, size_t count)
{
	for (size_t i = count / 2; i--;)
		sift_down(blocks, i, count, blocks[i]);
	while (--count) {
		struct block moved = blocks[count];

		blocks[count] = blocks[0];
		sift_down(blocks, 0, count, moved);
	}
}

void pool_blocks_arrange(struct pool_blocks *pools)
{
	struct block *blocks = pools->list.items;
	size_t count = pools->list.count, kept = 0;

	if (!count)
		return;
	heap_sort(blocks, count);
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

const struct block *pool_blocks_from(const struct pool_blocks *pools, uintptr_t address)
{
	const struct block *blocks = pools->list.items;
	size_t low = 0, high = pools->list.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (end_of(&blocks[middle]) > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low < pools->list.count ? &blocks[low] : NULL;
}
