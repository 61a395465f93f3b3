/*
 * Makes libunwind safe to run inside another program's malloc, by replacing some of the functions that it calls. Left
 * alone, it takes the loader's lock, tests addresses by writing them to a pipe whose descriptors the program may close
 * and reuse, reads past the end of generated code, makes system calls that a seccomp filter may forbid, and leaves its
 * locks held in a forked child. The program may use the same libunwind, and its calls keep their meaning.
 */
#pragma once

#include "runtime/os/compiler.h"

#include <link.h>

/* Call while there is one thread. */
bool libunwind_imports_replace(const struct link_map *library, void *address_space);

/*
 * Put these around the runtime's own calls, inside a section. libunwind blocks signals at each step; `blocks_signals`
 * does it once for all of them. `stack` is the thread's own.
 */
void libunwind_imports_enter(struct range stack, bool blocks_signals);
void libunwind_imports_leave(void);

/* Whether the calling thread holds one of libunwind's locks. */
bool libunwind_imports_hold_lock(void);
/* In a forked child. Returns whether any lock was held. */
bool libunwind_imports_release_locks(void);
