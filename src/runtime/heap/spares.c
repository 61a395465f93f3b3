#include "runtime/heap/spares.h"

enum { FIRST_SHELF = SMALLEST_CHUNK / CHUNK_STEP };

/* The sum of all threads' `claimed`. It orders nothing else, so relaxed accesses do. */
static _Atomic uint64_t all_claimed;

/* Returns whether there were any. */
static bool give_up(struct spares *self, uint64_t bytes)
{
	uint64_t given = 0;

	for (size_t index = SHELVES - 1; self->claimed && index >= FIRST_SHELF; index--)
		for (struct shelf *shelf = &self->shelves[index]; shelf->first && given < bytes; shelf->limit--) {
			heap.free(shelf_pop(shelf));
			given += index * CHUNK_STEP;
			shelf->refused++;
		}
	return given;
}

/* When the budget is spent, room that stands empty fades, so that it can go to the sizes and threads that want it now.
 */
static void share_out_room(struct spares *self)
{
	uint64_t all = LOAD_RELAXED(&all_claimed), left = SPARES_BUDGET - smaller(all, SPARES_BUDGET), claimed = 0;
	bool is_spent = left < TRAFFIC_STEP;

	for (size_t index = FIRST_SHELF; index < SHELVES; index++) {
		struct shelf *shelf = &self->shelves[index];
		uint64_t size = index * CHUNK_STEP;

		if (is_spent)
			shelf->limit -= (shelf->limit - LOAD_RELAXED(&shelf->count)) / 64;
		if (shelf->wanted && shelf->wanted * size <= left) {
			shelf->limit += (uint32_t)shelf->wanted;
			left -= shelf->wanted * size;
		}
		shelf->wanted = 0;
		claimed += shelf->limit * size;
	}
	if (claimed != self->claimed)
		atomic_fetch_add_explicit(&all_claimed, claimed - self->claimed, memory_order_relaxed);
	self->claimed = claimed;
}

void spares_tend(struct spares *self)
{
	if (LOAD_RELAXED(&heap.keeps_spares)) {
		/* Byte for byte, each spare given up would cause a request that drives out the next, without end. */
		give_up(self, self->traffic / 2);
		share_out_room(self);
	} else {
		spares_give_up_all(self);
	}
	self->traffic = 0;
}

bool spares_give_up_all(struct spares *self)
{
	return give_up(self, UINT64_MAX);
}

uint64_t spares_size(const struct spares *self)
{
	uint64_t size = 0;

	for (size_t index = FIRST_SHELF; index < SHELVES; index++)
		size += index * CHUNK_STEP * LOAD_RELAXED(&self->shelves[index].count);
	return size;
}

void spares_restart_in_child(void)
{
	STORE_RELAXED(&all_claimed, 0);
}
