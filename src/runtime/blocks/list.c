#include "runtime/blocks/list.h"

static bool precedes(const struct block *left, const struct block *right)
{
	return left->address != right->address ? left->address < right->address : left->size > right->size;
}

/* Shell's sort, because qsort may allocate. The heap's blocks mostly come sorted already. */
void block_list_sort(struct vector *list)
{
	struct block *blocks = list->items;
	size_t count = list->count, sorted = 1;

	while (sorted < count && precedes(&blocks[sorted - 1], &blocks[sorted]))
		sorted++;
	for (size_t gap = count; sorted < count && gap > 1;) {
		gap = gap < 5 ? 1 : gap * 5 / 11;
		for (size_t i = gap; i < count; i++) {
			struct block moved = blocks[i];
			size_t at = i;

			for (; at >= gap && precedes(&moved, &blocks[at - gap]); at -= gap)
				blocks[at] = blocks[at - gap];
			blocks[at] = moved;
		}
	}
}

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
_Static_assert(SITE_LIMIT <= DIGITS * DIGITS, "a site has two digits");

static void sort_by_digit(const struct block *from, struct block *to, size_t count, unsigned shift)
{
	size_t starts[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[(from[i].site >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].site >> shift) % DIGITS]++] = from[i];
}

void block_list_sort_by_site(struct vector *list)
{
	struct block *spare = list->count ? memory_map(list->count * sizeof *spare) : NULL;

	if (!spare)
		return;
	sort_by_digit(list->items, spare, list->count, 0);
	sort_by_digit(spare, list->items, list->count, DIGIT_BITS);
	memory_unmap(spare, list->count * sizeof *spare);
}

/* No branch depends on the address: a scan's are unpredictable. */
size_t block_list_position(const struct vector *list, uintptr_t address)
{
	const struct block *blocks = list->items;
	size_t position = 0;

	for (size_t count = list->count; count > 1; count -= count / 2)
		position += blocks[position + count / 2].address <= address ? count / 2 : 0;
	return position;
}

const struct block *block_list_from(const struct vector *list, uintptr_t address)
{
	const struct block *blocks = list->items;
	size_t position = block_list_position(list, address);

	position += position < list->count && blocks[position].address + larger(blocks[position].size, 1) <= address;
	return position < list->count ? &blocks[position] : NULL;
}
