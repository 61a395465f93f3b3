/*
 * libunwind's own walk, as the reference that VERIFY_STACKS compares against. The library is loaded only then: it would
 * cost every start-up time, takes the loader's lock, opens a pipe, and brings its own liblzma into the process.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Loads libunwind. Call inside a section, with libc initialised and the loader not among the callers. */
void reference_load(void);
bool reference_is_loaded(void);

/* Stores return addresses, innermost first, starting with the first that is `pc`. Returns how many. */
size_t reference_walk(uintptr_t pc, uintptr_t *addresses, size_t limit);
