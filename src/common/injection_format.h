/*
 * What the runtime tells `leaktrace inject`, beyond the TRACE_INJECTED of any run in which a call has failed. Both
 * sides always come from one build, so nothing here is versioned, and only `inject` reads it.
 */
#pragma once

#include "common/trace_format.h"

#define TRACE_CALL (TRACE_OPTIONAL | 0x400)            /* trace_call */
#define TRACE_LAUNCH_AND_EXIT (TRACE_OPTIONAL | 0x401) /* trace_launch_and_exit */

/* A context in which a call could fail. They are in the order of their first calls. */
struct trace_call {
	uint64_t key;
	uint32_t site;
	int32_t error; /* the errno that it would fail with */
};

struct trace_launch_and_exit {
	uint64_t launch; /* the image of the process that last called exec, which names a launch file */
	uint32_t exit;   /* the stack that called exit, or 0 */
	/* The program's own handler got a SIGSEGV. After a failed call, that is the trace's crash. */
	uint32_t has_caught_fault;
};

/*
 * How a program was started, in the file IMAGE.launch of the run's directory. It has the environment, so it is kept out
 * of the trace. Strings follow: the executable, the directory, the arguments, and then the variables.
 */
#define LAUNCH_FILE "%s/%lu.launch"

struct launch_header {
	uint64_t confinement; /* a hash of its user, root, namespaces and limits */
	uint64_t argument_count;
};
