/* Allocation, release and resizing where a guarded block is involved. `self` is NULL for a call from within a wrapper.
 */
#pragma once

#include "runtime/heap/guard.h"
#include "runtime/interpose/calls.h"

void guarded_start(void);

/* Whether the options pick this request for a guard. */
bool guarded_is_chosen(struct thread *self, const struct request *request);

/* NULL if the block has to go unguarded. */
void *guarded_allocate(struct thread *self, const struct request *request, context_id site);

/* False if the address is not in guarded memory. */
bool guarded_release(struct thread *self, const struct release *release);

/* False if the old block is not in guarded memory, and the new one need not be. */
bool guarded_resize(struct thread *self, const struct release *release, const struct request *request, context_id site,
		    void **block);
