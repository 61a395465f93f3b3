/*
 * Guarded blocks: each lies against an inaccessible page, with a pattern in the rest of its own pages, and stays
 * inaccessible for a while after it is freed. Call inside a section.
 */
#pragma once

#include "runtime/blocks/guarded/slots.h"

/* Set before the first guarded block exists. */
extern INTERNAL _Atomic bool guard_is_in_use;

void guard_start(void);

/*
 * A block of zeros, described by `metadata` (all but address, state and links). NULL, and counted as unguarded, when a
 * limit is near.
 */
void *guard_allocate(struct slot metadata, size_t alignment);

/* A copy of the record of the block, live or freed, that is nearest to an address in guarded memory. */
bool guard_find(uintptr_t address, struct block_history *history);

/* Takes the live block at `address` out of use. Of threads that free it at once, one succeeds. */
struct slot *guard_claim(uintptr_t address);
/* Ends a claim: by undoing it, or by putting the block in quarantine. */
void guard_unclaim(struct slot *slot);
void guard_retire(struct slot *slot, uint32_t site, int tid);

/* The overwritten byte of padding that is nearest to the block, or 0. Restores the pattern. */
uintptr_t guard_check_padding(const struct slot *slot);

void guard_summarise(struct trace_summary *summary);
void guard_restart_in_child(void);
