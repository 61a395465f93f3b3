/* Stops the process and gathers all that a report says about it. One thread at a time may do so. */
#pragma once

#include "common/gate.h"
#include "runtime/scan/leak_check.h"

struct findings {
	enum trace_ending ending;
	int status;
	bool profile; /* the trace is to hold every context, with its counters */
	bool stopped; /* false if a thread would not stop: then the records cannot be read */
	struct trace_summary summary;
	struct holdings holdings;
	const char *suppressions; /* the program's own, or NULL */
	bool skips_leak_check;    /* the program has asked for that */
	bool has_annotations;     /* there are scopes, objects or pools to show */
	bool has_objects;         /* ... and objects that FAIL_ON=objects would fail */
};

struct selection;

/* The API's part: before the world is stopped, after the check, and in the trace. */
struct findings_hooks {
	void (*prepare)(struct findings *findings);
	void (*conclude)(struct findings *findings);
	void (*write)(const struct findings *findings, struct selection *selection);
};

extern INTERNAL struct findings_hooks findings_hooks;

/*
 * Waits for any other thread's turn to end, and then calls use(findings, data) with the world stopped, every signal
 * blocked, and on a stack of ample size. Set `ending`, `status`, `profile` and holdings.with_reachable beforehand.
 * The world is resumed afterwards only for ENDING_RUNNING. Does nothing if this thread's own turn has been interrupted.
 */
void findings_gather(struct findings *findings, const struct standpoint *own,
		     void (*use)(struct findings *findings, void *data), void *data);

/* Takes such a turn for something else, and leaves the other threads running. */
void findings_take_turn(void (*function)(void *data), void *data);

/* The state of the program's innermost frame outside the runtime, or outside `function` if that is among its callers.
 */
struct standpoint findings_standpoint(uintptr_t function);

/* What the gate needs to know, as if nothing were suppressed or known. */
struct gate_figures findings_figures(const struct findings *findings);

void findings_restart_in_child(void);
