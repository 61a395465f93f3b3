/* The system calls that a thread may be blocked in, and what it does to each that the thread is stopped meanwhile. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From the best thread to stop to the worst. */
enum wait_kind {
	WAIT_RESUMES,  /* the call goes on as it would have */
	WAIT_NONE,     /* the thread runs */
	WAIT_RESTARTS, /* it goes on, but its timeout may begin anew */
	WAIT_TRANSFER, /* it would return with a part of its work done */
	WAIT_OTHER,
};

/* The same for the call that a thread is in now. `number` is set to it, or to -1. */
enum wait_kind waits_of_thread(int thread, long *number);

/* Whether a stop ends the call with EINTR before it has done anything, so that it can be made again. */
bool waits_can_be_repeated(long number);

/* Whether its fourth argument is a timeout in milliseconds that the kernel does not keep track of. */
bool waits_is_epoll(long number);
