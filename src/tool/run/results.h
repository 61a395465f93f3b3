/* Once the command has ended: which traces its processes left, and what became of those that left none. */
#pragma once

#include "tool/model/process.h"
#include "tool/run/child.h"

struct run_results {
	GPtrArray *traces; /* paths, in the order in which the processes started */
	GPtrArray *untraced;
};

/* Gives processes that are just ending a moment to do so. `wait_status` is the child's. */
struct run_results *run_results_collect(const char *directory, const struct child *child, int wait_status,
					GError **error);
void run_results_free(struct run_results *results);
