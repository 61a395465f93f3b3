/* Stops every other thread, with a signal rather than ptrace, so that it works under debuggers and in containers. */
#pragma once

#include <stdbool.h>

/* Installs the handler; stopping does it if need be. Such a signal from another process goes to requests_serve(). */
void world_listen(void);

/*
 * Call with all signals blocked, between fault_catching_begin() and its end. A thread in a section stops on leaving it.
 * If one does not stop in time, this makes the verdict "unchecked" and returns false.
 */
bool world_stop(void);

/* A thread that was in poll or the like may see EINTR (see interruptions.h), so the check at exit never resumes. */
void world_resume(void);

void world_restart_in_child(void);
