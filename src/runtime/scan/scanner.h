/*
 * Reads memory for the marker, and gives it each word that may point to a block. It skips dead memory, and pages that
 * are unreadable or untouched. Needs the world stopped and faults caught.
 */
#pragma once

#include "runtime/scan/marker.h"

/* A smaller range is read whole, even where it lies in dead memory. */
enum { SCANNER_SMALLEST_STACK = 1024 };

/* Marks the blocks that a root's memory points to, and leaves them in the queue. */
void scanner_read_root(struct marker *marker, struct range memory);

/* Reads the queued blocks, and those that they lead to, until none is left. */
void scanner_drain(struct marker *marker);
