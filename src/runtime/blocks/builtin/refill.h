/* Moves a batch of clean slots from a thread's current slab to its bin. Call it as the functions of thread_heap.h. */
#pragma once

#include "runtime/blocks/builtin/thread_heap.h"

/* For an empty bin. Fails if there is no memory. Slots with redzones are not cleared. */
bool refill_bin(struct thread_heap *self, unsigned class);
