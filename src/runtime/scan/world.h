/* Stops every other thread, with a signal rather than ptrace, so that it works under debuggers and in containers. */
#pragma once

#include "runtime/os/section.h"

/*
 * Installs the handler; stopping does it if need be. `on_request` gets any such signal that another process sends, and
 * is called without `info` after a thread was stopped or has put the signal off.
 */
void world_listen(void (*on_request)(siginfo_t *info, ucontext_t *context));

/*
 * Call with all signals blocked, between fault_catching_begin() and its end. A thread in a section stops on leaving it.
 * If one does not stop in time, this makes the verdict "unchecked" and returns false.
 */
bool world_stop(void);

/* A thread that was in poll or the like may see EINTR (see arch_repeat_wait), so the check at exit never resumes. */
void world_resume(void);

void world_restart_in_child(void);

/* Runs in one of the stopped threads if the thread that stopped them has been killed. It must end the process. */
extern INTERNAL void (*world_on_stopper_death)(void);
