/* All that a check has found, and that a report says about the process. */
#pragma once

#include "common/gate.h"
#include "runtime/scan/retention.h"

struct findings {
	enum trace_ending ending;
	int status;
	bool profile; /* the trace is to hold every context, with its counters */
	bool stopped; /* false if a thread would not stop: then the records cannot be read */
	struct trace_summary summary;
	struct retention retention;
	const char *suppressions; /* the program's own, or NULL */
	bool skips_leak_check;    /* the program has asked for that */
	bool has_annotations;     /* there are scopes, objects or pools to show */
	bool has_objects;         /* ... and objects that FAIL_ON=objects would fail */
};

/* The figures for the pass or fail decision, as if nothing were suppressed or known. */
struct gate_figures findings_figures(const struct findings *findings);
