/* A set of addresses. Its functions take the lock, so call them inside a section. */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/os/compiler.h"

/* Sorted ranges that neither overlap nor touch. All zeros is an empty set. Guarded by the lock. */
struct range_set {
	struct vector ranges;
};

void range_set_add(struct range_set *set, struct range range);
bool range_set_holds(const struct range_set *set, uintptr_t address);
/* Returns whether any of the range was in the set. */
bool range_set_remove(struct range_set *set, struct range range);
