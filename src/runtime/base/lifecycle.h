/*
 * The points in a process's life at which any part of the runtime may have work to do. lifecycle.c, in the top layer,
 * defines these: they are the only calls from a lower layer to a higher one.
 */
#pragma once

#include "runtime/os/compiler.h"

extern INTERNAL bool lifecycle_has_begun;

void lifecycle_start(void);
/* In the child, which has one thread, inside the section of the fork. */
void lifecycle_after_fork(void);
void lifecycle_before_exec(void);
void lifecycle_after_failed_exec(void);

/* An attached process goes through these instead. Other threads run meanwhile, but no wrapper is admitted. */
enum lifecycle_step {
	LIFECYCLE_FIRST_ATTACH,
	LIFECYCLE_ATTACH_TO_CHILD,
	LIFECYCLE_ATTACH,
	LIFECYCLE_DETACH,
	LIFECYCLE_STEPS
};
void lifecycle_run(enum lifecycle_step step);

/*
 * The runtime's constructor runs before all others, but another library may ask to be first too, and call a wrapper
 * first.
 */
ALWAYS_INLINE void lifecycle_start_if_needed(void)
{
	if (unlikely(!lifecycle_has_begun))
		lifecycle_start();
}
