/*
 * Address space for guarded blocks. A chunk is a table of slots, and then the slots' pages with a guard before, between
 * and after them. All of those pages are inaccessible except the ones that a live block lies on. Call under the lock.
 */
#pragma once

#include "common/trace_format.h"
#include "runtime/blocks/block.h"

enum slot_state { SLOT_UNUSED, SLOT_CHANGING, SLOT_LIVE, SLOT_FREED };

/* A freed slot keeps its metadata until it is used again. */
struct slot {
	uintptr_t address; /* of the block */
	size_t size;
	struct slot *next;         /* in the quarantine, or among the unused ones */
	uint32_t allocated, freed; /* sites */
	int32_t allocated_tid, freed_tid;
	uint32_t index; /* in its chunk */
	uint8_t state;
	uint8_t function; /* that allocated it */
};

/* A slot with room for at least this many bytes, or NULL. */
struct slot *slots_take(size_t bytes);
void slots_give_back(struct slot *slot);

struct range slots_range(const struct slot *slot);

/* The used slot whose block is nearest to an address in a chunk, or NULL. */
struct slot *slots_nearest(uintptr_t address);

void slots_each(void (*visit)(struct slot *slot, void *data), void *data);

static inline struct block_history slots_history(const struct slot *slot)
{
	return (struct block_history){
		slot->address,       slot->size,      slot->allocated, slot->freed,
		slot->allocated_tid, slot->freed_tid, slot->function,  slot->state == SLOT_LIVE
	};
}
