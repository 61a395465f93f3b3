/* Reads traces from files, directories, streams and live profiles, and passes them to a callback one at a time. */
#pragma once

#include "common/options.h"
#include "tool/trace/trace.h"

struct trace_input {
	const struct options *options; /* ARGUMENTS is applied to each trace before it is copied or visited */
	FILE *copy;                    /* every trace is appended to this, unless it is NULL */
	void (*visit)(void *data, const struct trace *trace); /* the trace is freed after the call */
	void *data;
};

/*
 * `path` is a file of traces, a live profile, a directory of such files, or "-" for standard input. Reading another
 * user's live profile limits root to that user's rights: see tool/base/rights.h.
 */
bool trace_input_path(const struct trace_input *input, const char *path, GError **error);

/* The same for a file that is already open. `name` is for messages. */
bool trace_input_stream(const struct trace_input *input, FILE *file, const char *name, GError **error);
bool trace_input_bytes(const struct trace_input *input, const GByteArray *trace, const char *name, GError **error);
bool trace_input_live_profile(const struct trace_input *input, int descriptor, const char *name, GError **error);

/* The paths of the files that trace_input_path() would read from a directory, or NULL with errno set. */
GPtrArray *trace_input_list_directory(const char *path);
