/* Copies traces, with their command lines masked as ARGUMENTS says. Every other record is copied byte for byte. */
#pragma once

#include "common/command_line.h"
#include "tool/trace/trace.h"

/* Applies ARGUMENTS, which the process may have run without. The trace's arguments then point into `line`. */
void trace_copy_mask_arguments(struct trace *trace, const struct options *options, struct command_line *line);

/* The bytes of `trace`, with `line` as its command line. */
GByteArray *trace_copy_with_command_line(const struct trace *trace, const struct command_line *line);

/* Appends a trace to `copy`. Does nothing if `copy` is NULL. */
bool trace_copy_append(FILE *copy, const GByteArray *trace, GError **error);
