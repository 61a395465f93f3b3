#include "runtime/blocks/builtin/refill.h"

#include "runtime/blocks/clear.h"

enum { BATCH_SIZE = 4 << 10 };

/* This also fetches the slots into the cache just before they are wanted. */
ALWAYS_INLINE void clear_slots(const struct bin *bin, uint64_t slots)
{
	size_t stride = bin->stride, lowest = (size_t)__builtin_ctzl(slots);

	if (!(slots & (slots + (slots & -slots))))
		return clear_slots_at((char *)(lowest * stride - bin->negated_start),
				      64 - (size_t)__builtin_clzl(slots) - lowest, stride);
	for (; slots; slots &= slots - 1)
		clear_slots_at((char *)((size_t)__builtin_ctzl(slots) * stride - bin->negated_start), 1, stride);
}

static void fetch_slots(const struct bin *bin, uint64_t slots)
{
	for (; slots; slots &= slots - 1)
		for (size_t at = 0; at < smaller(bin->stride, 256); at += 64)
			__builtin_prefetch(
				(char *)((size_t)__builtin_ctzl(slots) * bin->stride - bin->negated_start) + at, 1);
}

bool refill_bin(struct thread_heap *self, unsigned class)
{
	struct bin *bin = &self->bins[class];

	if ((!bin->current || !bin->current->ready_count) && !thread_heap_change_slab(self, class))
		return false;
	struct slab *slab = bin->current;
	size_t word = 0;

	slab->is_current = slab->was_current = true;
	while (!slab->ready[word])
		word++;
	uint64_t slots = slab->ready[word];
	size_t lowest = (size_t)__builtin_ctzl(slots),
	       width = larger((size_t)BATCH_SIZE * slab->reciprocal >> RECIPROCAL_SHIFT, 1);

	unsigned count = count_bits(slots);

	if (count > width)
		count = count_bits(slots &= lowest + width < 64 ? (1UL << (lowest + width)) - 1 : UINT64_MAX);
	slab->ready[word] ^= slots;
	slab->ready_count -= count;
	thread_heap_count(&self->filled, (uint64_t)count * slab->stride);
	bin->negated_start = slab->negated_start - 64 * word * slab->stride;
	bin->cells = &slab->cells[64 * word];
	bin->stride = slab->stride;
	if (slab->has_redzones)
		fetch_slots(bin, slots);
	else if (64 * word + lowest < slab->fresh_from)
		clear_slots(bin, slots);
	slab->fresh_from = (uint16_t)larger(slab->fresh_from, 64 * word + 64 - (size_t)__builtin_clzl(slots));
	SIGNAL_FENCE();
	STORE_RELAXED(&bin->free, slots);
	return true;
}
