#include "runtime/blocks/native/cache.h"

enum { FIRST_BIN = SMALLEST_CHUNK / CHUNK_STEP, FADING = 64 };

/* The sum of all threads' `claimed`. It orders nothing else, so relaxed accesses do. */
static _Atomic uint64_t all_claimed;

/* Frees at least `bytes` to glibc if it can, and returns how many it freed. */
static uint64_t give_up(struct cache *self, uint64_t bytes, bool only_idle)
{
	uint64_t given = 0;

	for (size_t index = BINS - 1; self->claimed && index >= FIRST_BIN; index--) {
		struct bin *bin = &self->bins[index];

		if (only_idle && LOAD_RELAXED(&bin->count) < bin->former_count)
			continue;
		for (; bin->first && given < bytes; bin->limit--) {
			heap.free(bin_pop(bin));
			given += index * CHUNK_STEP;
		}
	}
	return given;
}

/* At the thread's limit, unused bin capacity decays, so that it can go to the sizes that miss now. */
static void share_out_room(struct cache *self)
{
	uint64_t share = (CACHE_BUDGET - smaller(LOAD_RELAXED(&all_claimed) - self->claimed, CACHE_BUDGET)) / 2;
	uint64_t left = share - smaller(self->claimed, share), claimed = 0;
	bool is_spent = left < TRAFFIC_STEP;

	for (size_t index = FIRST_BIN; index < BINS; index++) {
		struct bin *bin = &self->bins[index];
		uint64_t size = index * CHUNK_STEP;

		if (is_spent)
			bin->limit -= (bin->limit - LOAD_RELAXED(&bin->count)) / FADING;
		if (bin->wanted * size <= left) {
			bin->limit += bin->wanted;
			left -= bin->wanted * size;
		}
		bin->wanted = 0;
		bin->former_count = LOAD_RELAXED(&bin->count);
		claimed += bin->limit * size;
	}
	if (claimed != self->claimed)
		atomic_fetch_add_explicit(&all_claimed, claimed - self->claimed, memory_order_relaxed);
	self->claimed = claimed;
}

void cache_flush(struct cache *self)
{
	if (LOAD_RELAXED(&heap.caches_blocks)) {
		uint64_t owed = self->traffic - smaller(give_up(self, self->traffic, true), self->traffic);

		/* Active bins lose only half, or each eviction would cause a miss that evicts the next block. */
		give_up(self, owed / 2, false);
		share_out_room(self);
	} else {
		cache_empty(self);
	}
	self->traffic = 0;
}

bool cache_empty(struct cache *self)
{
	return give_up(self, UINT64_MAX, false) > 0;
}

uint64_t cache_size(const struct cache *self)
{
	uint64_t size = 0;

	for (size_t index = FIRST_BIN; index < BINS; index++)
		size += index * CHUNK_STEP * LOAD_RELAXED(&self->bins[index].count);
	return size;
}

void cache_take_over(struct cache *self, struct cache *former)
{
	*self = *former;
	*former = (struct cache){ 0 };
}

void cache_restart_in_child(const struct cache *surviving)
{
	STORE_RELAXED(&all_claimed, surviving ? surviving->claimed : 0);
}
