#include "runtime/scan/dead_memory.h"

void dead_memory_add(struct vector *list, struct range memory)
{
	memory.end = align_down(memory.end, sizeof(uintptr_t));
	struct block *dead = memory.start < memory.end ? VECTOR_PUSH(list, struct block) : NULL;

	if (dead)
		*dead = (struct block){ memory.start, memory.end - memory.start };
}

void dead_memory_arrange(struct vector *list)
{
	struct block *joined = list->items;

	block_list_sort(list);
	VECTOR_EACH (struct block, dead, list) {
		if (dead->address <= joined->address + joined->size)
			joined->size = larger(joined->size, dead->address + dead->size - joined->address);
		else
			*++joined = *dead;
	}
	list->count = joined ? (size_t)(joined + 1 - (struct block *)list->items) : 0;
}
