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

/* For a thread that has no running peers: a forked child, or one that has stopped the world. */
void lock_reset(void);
