/* Collects the results after the command has ended: the traces that its processes left, and why others left none. */
#pragma once

#include "tool/model/process.h"
#include "tool/run/child.h"
#include "tool/trace/input.h"

struct run_trace {
	char *path;
	GByteArray *content; /* if it came through the journal; then there is no such file */
};

struct run_results {
	GPtrArray *traces;   /* struct run_trace, in the order in which the processes started */
	GPtrArray *untraced; /* struct untraced_process */
};

/* Waits briefly for processes that are just ending. `wait_status` is the child's. */
struct run_results *run_results_collect(const char *directory, const struct child *child, int wait_status,
					GError **error);
void run_results_free(struct run_results *results);

/* Passes each of the traces to an input. */
bool run_results_read(const struct run_results *results, const struct trace_input *input, GError **error);
