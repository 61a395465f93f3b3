/* The signal, the address and the stack of a process that dies of a fault or an abort. */
#pragma once

#include "common/trace_format.h"
#include "runtime/record/thread.h"
#include "runtime/scan/roots.h"

/* Call inside a section. The stack is taken only with the world stopped, and then faults must be caught. */
struct trace_crash crash_describe(const struct snapshot *own, bool world_is_stopped);
/* The same for a fault that the program's own handler is about to get. */
struct trace_crash crash_describe_caught(struct thread *self, const struct snapshot *own);
