/*
 * A coroutine's stack may have room for the allocator and no more. Whatever goes beyond a wrapper's fast path there
 * runs on a stack of the runtime's, which also keeps the allocator's stale pointers out of memory that is scanned.
 */
#pragma once

#include "runtime/record/thread.h"

/* Calls function(data), on the side stack unless the caller's has room. `self` may be NULL. */
void side_stack_call(struct thread *self, void (*function)(void *data), void *data);
/* The same even if it has room, for a function that leaves blocks' addresses deep in its frames. */
void side_stack_call_apart(struct thread *self, void (*function)(void *data), void *data);
