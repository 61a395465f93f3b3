/* Writes findings as a trace. Call from findings_gather(). All return 0 or -errno. */
#pragma once

#include "runtime/report/findings.h"
#include "runtime/report/trace_stream.h"

int trace_write_to(struct trace_sink sink, const struct findings *findings);
int trace_write(int descriptor, const struct findings *findings);

/* Leaves PID.IMAGE.trace in a directory, whole or not at all. With a `mode` of 0, the umask decides. */
int trace_write_into(const char *directory, int mode, const struct findings *findings);

/* For findings_hooks.write: has the trace include a stack that a record refers to. */
void trace_select_stack(struct selection *selection, context_id id);

struct exhibit {
	const char *caption;
	context_id site; /* or 0 */
};

/* Writes a trace with nothing but these. Call from findings_take_turn(), holding the lock. */
int trace_write_exhibits(int descriptor, const struct exhibit *exhibits, size_t count);
