/* The memory that the program has mapped for itself, where it may keep pointers. Call inside a section. */
#pragma once

#include "runtime/base/range_set.h"

/* All of it that is a root. */
extern INTERNAL struct range_set mappings;
extern INTERNAL _Atomic bool mappings_some_are_shared; /* or were */

/* A new mapping, with the arguments that mmap had. It replaces whatever was there. */
void mappings_add(struct range range, int protection, int flags, int descriptor);
/* Returns the set that the range was in, if any; mappings_put() takes that, for when it comes back or has moved. */
struct range_set *mappings_remove(struct range range);
void mappings_put(struct range_set *set, struct range range);
void mappings_make_writable(struct range range);
void mappings_move_break(uintptr_t former, uintptr_t now);

/*
 * System V segments. Hold the lock from before the detaching call: another thread may be given the addresses at once.
 */
void mappings_attach_segment(uintptr_t address, size_t size);
/* Returns the addresses that it had. */
struct range mappings_detach_segment(uintptr_t address);
