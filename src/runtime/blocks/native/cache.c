#include "runtime/blocks/native/cache.h"

enum { FIRST_BIN = SMALLEST_CHUNK / CHUNK_STEP, DECAY_DIVISOR = 64 };

/* The sum of all threads' `reserved`. It orders nothing else, so relaxed accesses do. */
static _Atomic uint64_t all_reserved;

/* Frees at least `bytes` to glibc if it can, and returns how many it freed. */
static uint64_t evict(struct cache *self, uint64_t bytes, bool only_idle)
{
	uint64_t evicted = 0;

	for (size_t index = BINS - 1; self->reserved && index >= FIRST_BIN; index--) {
		struct cache_bin *bin = &self->bins[index];

		if (only_idle && LOAD_RELAXED(&bin->count) < bin->former_count)
			continue;
		for (; bin->first && evicted < bytes; bin->limit--) {
			heap.free(bin_pop(bin));
			evicted += index * CHUNK_STEP;
		}
	}
	return evicted;
}

/* At the thread's limit, unused bin capacity decays, so that it can go to the sizes that miss now. */
static void adjust_limits(struct cache *self)
{
	uint64_t share = (CACHE_BUDGET - smaller(LOAD_RELAXED(&all_reserved) - self->reserved, CACHE_BUDGET)) / 2;
	uint64_t left = share - smaller(self->reserved, share), reserved = 0;
	bool is_spent = left < TRAFFIC_STEP;

	for (size_t index = FIRST_BIN; index < BINS; index++) {
		struct cache_bin *bin = &self->bins[index];
		uint64_t size = index * CHUNK_STEP;

		if (is_spent)
			bin->limit -= (bin->limit - LOAD_RELAXED(&bin->count)) / DECAY_DIVISOR;
		if (bin->misses * size <= left) {
			bin->limit += bin->misses;
			left -= bin->misses * size;
		}
		bin->misses = 0;
		bin->former_count = LOAD_RELAXED(&bin->count);
		reserved += bin->limit * size;
	}
	if (reserved != self->reserved)
		atomic_fetch_add_explicit(&all_reserved, reserved - self->reserved, memory_order_relaxed);
	self->reserved = reserved;
}

void cache_flush(struct cache *self)
{
	if (LOAD_RELAXED(&heap.caches_blocks)) {
		uint64_t owed = self->traffic - smaller(evict(self, self->traffic, true), self->traffic);

		/* Active bins lose only half, or each eviction would cause a miss that evicts the next block. */
		evict(self, owed / 2, false);
		adjust_limits(self);
	} else {
		cache_empty(self);
	}
	self->traffic = 0;
}

bool cache_empty(struct cache *self)
{
	return evict(self, UINT64_MAX, false) > 0;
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
	STORE_RELAXED(&all_reserved, surviving ? surviving->reserved : 0);
}
