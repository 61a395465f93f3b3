#include "runtime/heap/spares.h"

enum { FIRST_SHELF = SMALLEST_CHUNK / CHUNK_STEP, FADING = 64 };

/* The sum of all threads' `claimed`. It orders nothing else, so relaxed accesses do. */
static _Atomic uint64_t all_claimed;

/* Gives up at least `bytes` if it can, and returns how many it did. */
static uint64_t give_up(struct spares *self, uint64_t bytes, bool only_idle)
{
	uint64_t given = 0;

	for (size_t index = SHELVES - 1; self->claimed && index >= FIRST_SHELF; index--) {
		struct shelf *shelf = &self->shelves[index];

		if (only_idle && LOAD_RELAXED(&shelf->count) < shelf->former_count)
			continue;
		for (; shelf->first && given < bytes; shelf->limit--) {
			heap.free(shelf_pop(shelf));
			given += index * CHUNK_STEP;
		}
	}
	return given;
}

/* When the thread's share is spent, room that stands empty fades, so that it can go to the sizes that want it now. */
static void share_out_room(struct spares *self)
{
	uint64_t share = (SPARES_BUDGET - smaller(LOAD_RELAXED(&all_claimed) - self->claimed, SPARES_BUDGET)) / 2;
	uint64_t left = share - smaller(self->claimed, share), claimed = 0;
	bool is_spent = left < TRAFFIC_STEP;

	for (size_t index = FIRST_SHELF; index < SHELVES; index++) {
		struct shelf *shelf = &self->shelves[index];
		uint64_t size = index * CHUNK_STEP;

		if (is_spent)
			shelf->limit -= (shelf->limit - LOAD_RELAXED(&shelf->count)) / FADING;
		if (shelf->wanted * size <= left) {
			shelf->limit += shelf->wanted;
			left -= shelf->wanted * size;
		}
		shelf->wanted = 0;
		shelf->former_count = LOAD_RELAXED(&shelf->count);
		claimed += shelf->limit * size;
	}
	if (claimed != self->claimed)
		atomic_fetch_add_explicit(&all_claimed, claimed - self->claimed, memory_order_relaxed);
	self->claimed = claimed;
}

void spares_tend(struct spares *self)
{
	if (LOAD_RELAXED(&heap.keeps_spares)) {
		uint64_t owed = self->traffic - smaller(give_up(self, self->traffic, true), self->traffic);

		/* Shelves in use pay half, or each spare given up would cause a request that drives out the next. */
		give_up(self, owed / 2, false);
		share_out_room(self);
	} else {
		spares_give_up_all(self);
	}
	self->traffic = 0;
}

bool spares_give_up_all(struct spares *self)
{
	return give_up(self, UINT64_MAX, false) > 0;
}

uint64_t spares_size(const struct spares *self)
{
	uint64_t size = 0;

	for (size_t index = FIRST_SHELF; index < SHELVES; index++)
		size += index * CHUNK_STEP * LOAD_RELAXED(&self->shelves[index].count);
	return size;
}

void spares_take_over(struct spares *self, struct spares *former)
{
	*self = *former;
	*former = (struct spares){ 0 };
}

void spares_restart_in_child(const struct spares *surviving)
{
	STORE_RELAXED(&all_claimed, surviving ? surviving->claimed : 0);
}
