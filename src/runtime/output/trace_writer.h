/* Writes a trace: begin, add any further records, end. Call from exclusive_call(). */
#pragma once

#include "runtime/output/findings.h"
#include "runtime/output/trace_stream.h"

/* Writes the process and its findings. Returns whether more may be added: that needs the world stopped, and memory. */
bool trace_writer_begin(struct trace_sink sink, const struct findings *findings);
/* Has the trace include a stack that a further record refers to. */
void trace_writer_select_stack(context_id id);
/* Call after adding the scopes, which they refer to. */
void trace_writer_add_resources(const struct findings *findings);
/* Adds the stacks. Returns 0 or -errno. */
int trace_writer_end(void);

struct captioned_stack {
	const char *caption;
	context_id site; /* or 0 */
};

/* Writes a whole trace with nothing but these. Hold the lock. Returns 0 or -errno. */
int trace_write_captioned(int descriptor, const struct captioned_stack *stacks, size_t count);
