/* Brings the runtime up, and again in a forked child. */
#pragma once

#include "runtime/os/compiler.h"

extern INTERNAL bool start_is_done;

void start_runtime(void);

/* The runtime's constructor runs before all others, but another library may claim that too, and call a wrapper first.
 */
ALWAYS_INLINE void start_if_needed(void)
{
	if (unlikely(!start_is_done))
		start_runtime();
}
