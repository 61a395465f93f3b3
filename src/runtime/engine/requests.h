/* Answers `leaktrace snapshot` and `check` from a signal handler; see common/live_format.h. */
#pragma once

#include <signal.h>

/* Does nothing unless LIVE is on. Call it again when a thread is started: glibc takes the signal at the first. */
void requests_listen(void);

/* Call from the signal's handler. Without `info`, the thread has become free to serve what was deferred. */
void requests_serve(siginfo_t *info, ucontext_t *context);

void requests_restart_in_child(void);
