/*
 * The moments in a process's life at which every part of the runtime may have something to do. lifecycle.c, at the top
 * of the tree, defines these: they are the only calls that lead upwards.
 */
#pragma once

#include "runtime/os/compiler.h"

extern INTERNAL bool lifecycle_has_begun;

void lifecycle_start(void);
/* In the child, which has one thread, inside the section of the fork. */
void lifecycle_after_fork(void);
void lifecycle_before_exec(void);
void lifecycle_after_failed_exec(void);

/* The runtime's constructor runs before all others, but another library may claim that too, and call a wrapper first.
 */
ALWAYS_INLINE void lifecycle_start_if_needed(void)
{
	if (unlikely(!lifecycle_has_begun))
		lifecycle_start();
}
