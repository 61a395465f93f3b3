/* Brings the runtime up, and again in a forked child. */
#pragma once

#include "runtime/os/compiler.h"

extern INTERNAL bool start_is_done;

void start_runtime(void);

/* The hooks that api/ fills in at link time. `forker` is the record that the forking thread had, or NULL. */
struct thread;
void api_start(void);
void api_restart_in_child(struct thread *forker);
void api_before_exec(void);

/* The runtime's constructor runs before all others, but another library may claim that too, and call a wrapper first.
 */
ALWAYS_INLINE void start_if_needed(void)
{
	if (unlikely(!start_is_done))
		start_runtime();
}
