/* Which entries of an event log the user asked for. */
#pragma once

#include "tool/events/log.h"

struct filter {
	const char *globs[LOG_COLUMNS]; /* NULL lets all values of a column pass */
	unsigned events;                /* a bit for each enum log_event that is wanted */
};

/* A thread matches by its name or id. A scope also matches if any enclosing scope does. */
bool filter_matches(const struct filter *filter, const struct log_entry *entry);
