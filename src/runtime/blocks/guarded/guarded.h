/* Which requests get a guard, and how guarded blocks enter and leave the table. Call inside a section. */
#pragma once

#include "runtime/blocks/blocks.h"

/* The number of requests up to the next that gets a guard, counting that one. */
int64_t guarded_next_distance(struct blocks_thread *self);
/* Counts a request, and returns whether the options pick it. */
bool guarded_is_chosen(struct blocks_thread *self, const struct request *request);

/* NULL if the block has to go unguarded. */
void *guarded_allocate(struct blocks_thread *self, const struct request *request, context_id site);
/* The block stays in the table, and so is scanned, until it is released. */
bool guarded_claim(uintptr_t address, struct claim *claim);
void guarded_release(const struct claim *claim, context_id freed, int tid);
