/*
 * Tells a bad close from a loop that closes every number. A run is a thread's closes of nearby numbers in one
 * direction, from its first failure on. Its failures are held back until it ends, and dropped if it was such a loop.
 * Call inside a section.
 */
#pragma once

#include "common/trace_format.h"
#include "runtime/resources/descriptors.h"

enum { LONGEST_PLAIN_RUN = 32 };

/* All zeros is none. */
struct close_run {
	int last, direction;
	unsigned length, never_open;
	bool is_loop;
	unsigned failure_count;
	struct close_failure {
		int descriptor, tid;
		context_id site;
		struct descriptor_state state;
	} failures[LONGEST_PLAIN_RUN];
};

void close_runs_add_success(struct close_run *run, int descriptor);
void close_runs_add_failure(struct close_run *run, struct close_failure failure);

/* Turns the failures that are held back into errors. */
void close_runs_flush(struct close_run *run);
