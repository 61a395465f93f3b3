/* Stops the process and gathers all that a report says about it. One thread at a time may do so. */
#pragma once

#include "runtime/scan/leak_check.h"

struct findings {
	enum trace_ending ending;
	int status;
	bool profile; /* the trace is to hold every context, with its counters */
	bool stopped; /* false if a thread would not stop: then the records cannot be read */
	struct trace_summary summary;
	struct holdings holdings;
	const char *suppressions; /* the program's own, or NULL */
};

/*
 * Waits for any other thread's turn to end, and then calls use(findings, data) with the world stopped, every signal
 * blocked, and on a stack of ample size. Set `ending`, `status`, `profile` and holdings.with_reachable beforehand.
 * The world is resumed afterwards only for ENDING_RUNNING. Does nothing if this thread's own turn has been interrupted.
 */
void findings_gather(struct findings *findings, const struct standpoint *own,
		     void (*use)(struct findings *findings, void *data), void *data);

/* The state of the program's innermost frame outside the runtime, or outside `function` if that is among its callers.
 */
struct standpoint findings_standpoint(uintptr_t function);

void findings_restart_in_child(void);
