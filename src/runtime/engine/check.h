/* Stops the process and gathers all that a report says about it. One thread at a time may do so. */
#pragma once

#include "runtime/output/findings.h"
#include "runtime/output/trace_stream.h"
#include "runtime/scan/roots.h"

/*
 * Calls use(findings, data) with the world stopped, from exclusive_call(). Set `ending`, `status`, `profile` and
 * retention.with_reachable beforehand. The world is resumed afterwards only for ENDING_RUNNING.
 */
void check_run(struct findings *findings, const struct snapshot *own,
	       void (*use)(struct findings *findings, void *data), void *data);

/*
 * The same for a process that goes on, but it stops only until a copy of it has been made, which keeps the findings'
 * `own_descriptors`. There `use` is called, and the copy ends. If no copy can be made, this is check_run().
 */
void check_run_in_copy(struct findings *findings, const struct snapshot *own,
		       void (*use)(struct findings *findings, void *data), void *data);

/*
 * The state of the program's innermost frame outside the runtime, or outside `function` if that is among its callers.
 */
struct snapshot check_snapshot(uintptr_t function);

/* For `use`: these write the findings as a trace, and return 0 or -errno. */
int check_write_to(struct trace_sink sink, const struct findings *findings);
int check_write(int descriptor, const struct findings *findings);
/* Leaves PID.IMAGE.trace in a directory, whole or not at all. Unless it `is_for_run` to read, the umask decides. */
int check_write_file(const char *directory, bool is_for_run, const struct findings *findings);
