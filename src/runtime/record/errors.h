/* The heap errors found so far. Repeats of one kind at one stack are only counted. */
#pragma once

#include "runtime/record/thread.h"

enum { ERROR_EVENTS = 8, MAX_ERRORS = 10000 };

struct error {
	struct trace_error facts;
	struct trace_event events[ERROR_EVENTS];
	size_t event_count;
};

/* Call inside a section. Adds the count; and unless `self` is NULL, the thread and its last heap events. */
void errors_add(struct thread *self, struct trace_error facts);

/* With their repeats. Call from anywhere. */
uint64_t errors_total(void);

/* The world must be stopped. */
size_t errors_list(const struct error **errors);

void errors_restart_in_child(void);
