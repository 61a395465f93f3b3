/* What an allocation and a release leave in the records. Runs inside the program's malloc: no locks, no system calls,
 * errno untouched. */
#pragma once

#include "runtime/record/context.h"
#include "runtime/record/drain.h"

/* Returns whether the ring must be drained now. */
ALWAYS_INLINE bool record_push(struct thread *self, struct event event)
{
	return ring_push(&self->ring, event) || event.size >= LOAD_RELAXED(&drain_urgent_size);
}

ALWAYS_INLINE void record_event(struct thread *self, struct event event)
{
	if (unlikely(record_push(self, event))) {
		drain_thread(self);
		arch_clear_dead_frames();
	}
}

ALWAYS_INLINE struct event record_release_event(const struct block *block, enum heap_function function, uintptr_t pc)
{
	return (struct event){ block->address, block->size, block->site, EVENT_FREE, predictor_call(pc, function) };
}

ALWAYS_INLINE void record_in_table(uintptr_t address, size_t size, context_id site, enum block_state state)
{
	if (likely(block_table_grain(address, size, heap.crowded_below) == GRAIN_COARSE))
		block_table_insert(GRAIN_COARSE, address, size, site, state);
	else
		block_table_insert(GRAIN_FINE, address, size, site, state);
}

ALWAYS_INLINE void record_allocation(struct thread *self, void *block, size_t size, context_id site,
				     enum block_state state)
{
	record_in_table((uintptr_t)block, size, site, state);
	if (likely(site != UNTRACKED_SITE))
		record_event(self, (struct event){ (uintptr_t)block, size, site, EVENT_ALLOCATION });
}

/* For a block that has been taken out of the table. */
ALWAYS_INLINE void record_release(struct thread *self, const struct block *block, enum heap_function function,
				  uintptr_t pc)
{
	if (likely(tree_is_own(block->site)))
		record_event(self, record_release_event(block, function, pc));
}
