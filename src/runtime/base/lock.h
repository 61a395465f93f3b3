/*
 * The one lock, for what changes rarely: new frames, modules, threads and mappings. Take it only inside a section, and
 * never call the allocator or the loader's locking functions under it; then nothing can deadlock with it. It nests.
 */
#pragma once

#include <stdbool.h>

void lock_acquire(void);
void lock_release(void);
/* By the calling thread. */
bool lock_is_held(void);
/* Whether no thread at all holds it. */
bool lock_is_free(void);

/* Forces the lock free. For the only running thread: in a forked child, or after stopping the world. */
void lock_reset(void);
