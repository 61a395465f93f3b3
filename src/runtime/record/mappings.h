/* The memory that the program has mapped for itself. Call inside a section. */
#pragma once

#include "runtime/os/memory.h"

/* Sorted ranges that neither overlap nor touch. All zeros is an empty set. Guarded by the lock. */
struct range_set {
	struct vector ranges;
};

extern INTERNAL struct range_set mappings;
extern INTERNAL _Atomic bool mappings_some_are_shared; /* or were */

void range_set_add(struct range_set *set, struct range range);
bool range_set_holds(const struct range_set *set, uintptr_t address);
/* Returns whether any of the range was in the set. */
bool range_set_remove(struct range_set *set, struct range range);
