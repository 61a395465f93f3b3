/*
 * A copy of the stopped process, in which a check can take its time while the process goes on. The program gets no
 * SIGCHLD for it, and its wait calls do not see it. There is one at a time, and only one thread at a time may call
 * these.
 */
#pragma once

#include <stdbool.h>

enum clone_side { CLONE_NONE, CLONE_ORIGINAL, CLONE_COPY };

/*
 * Returns twice, like fork, with the world stopped. By the time that the original goes on, the copy has closed all
 * descriptors but the two in `kept`, and has its own copy of the live profile. It must end with system_exit().
 */
enum clone_side clone_start(const int *kept);

/* Reaps a copy that has ended, or with `waits` one that is about to. False if it still runs. */
bool clone_reap(bool waits);

void clone_restart_in_child(void);
