/* Builds traces in memory: copies, converted live profiles, and placeholders for processes that left none. */
#pragma once

#include "common/trace_format.h"

#include <glib.h>

GByteArray *trace_writer_start(void);

/* Pads the contents to a multiple of 8. */
void trace_writer_add(GByteArray *trace, uint32_t type, const void *contents, size_t size);
void trace_writer_finish(GByteArray *trace);
/* Undoes that, so that records can be added. */
void trace_writer_reopen(GByteArray *trace);

/* A whole trace that says only why a process could not be checked. */
GByteArray *trace_writer_unchecked(struct trace_process process, const char *executable, const char *reason);
