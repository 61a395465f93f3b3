/* Answers `leaktrace snapshot` and `check` from a signal handler; see common/live_format.h. */
#pragma once

/* Does nothing unless LIVE is on. Call it again when a thread is started: glibc takes the signal at the first. */
void requests_listen(void);

void requests_restart_in_child(void);
