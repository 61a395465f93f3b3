/*
 * The leaks that a series of checks has found, so that each check reports only what was lost since the one before.
 * One thread at a time may use this.
 */
#pragma once

#include "runtime/scan/marker.h"

/* Around a check of the series, which must pass each definite leak to seen_leaks_add(). */
void seen_leaks_begin(void);
void seen_leaks_add(const struct block *block);
/* Returns how many were added. */
size_t seen_leaks_end(void);

/* No other check is to report the last one's leaks either, not even that at exit. */
void seen_leaks_forgive_last(void);

/* For a scan: keeps the leaks that it is not to report; and visits the others. */
void seen_leaks_mark(struct marker *marker);
void seen_leaks_each(void (*visit)(uintptr_t address, void *data), void *data);
