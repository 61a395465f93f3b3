/* Writes the records of a trace, buffered and checksummed. One stream is open at a time: call from exclusive_call(). */
#pragma once

#include "runtime/output/records.h"

/* A sink gets a trace in pieces of this size, and then the rest. */
enum { TRACE_STREAM_PIECE = 32 << 10 };

/* Where a trace goes. `write` returns 0 or -errno, as system_write() does. */
struct trace_sink {
	int (*write)(int descriptor, const void *data, size_t size);
	int descriptor;
};

void trace_stream_begin(struct trace_sink sink);
/* Where a type of record holds an array, items that follow one another share a record. */
record_sink trace_stream_add;
/* Returns 0, or the first failure as -errno. */
int trace_stream_end(void);
