/* Writes the records of a trace, buffered and checksummed. One stream is open at a time. */
#pragma once

#include "common/trace_format.h"

/* Where a trace goes. `write` returns 0 or -errno, as system_write() does. */
struct trace_sink {
	int (*write)(int descriptor, const void *data, size_t size);
	int descriptor;
};

void trace_stream_begin(struct trace_sink sink);

/* Adds an item to a record that holds an array; consecutive items of one type share a record. */
void trace_stream_item(enum trace_type type, const void *item, size_t size);

/* Starts a record that trace_stream_append() and _string() fill. */
void trace_stream_record(enum trace_type type);
void trace_stream_append(const void *data, size_t size);
void trace_stream_string(const char *string);

/* Returns 0, or the first failure as -errno. */
int trace_stream_end(void);
