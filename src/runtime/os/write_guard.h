/*
 * A write past the file size limit, or into a closed pipe, raises a signal that would kill the program. Between these
 * two calls such a write only fails. They nest.
 */
#pragma once

#include <stdint.h>

struct write_guard {
	uint64_t mask;    /* the signals that were blocked before */
	uint64_t pending; /* ... and those that were waiting, which are the program's to get */
};

struct write_guard write_guard_begin(void);
void write_guard_end(struct write_guard guard);
