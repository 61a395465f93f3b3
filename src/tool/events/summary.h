/* Adds up the entries of an event log, in total and grouped by some columns. Its memory use is bounded. */
#pragma once

#include "common/trace_format.h"
#include "tool/events/log.h"

enum { SUMMARY_GROUP_LIMIT = 10000 };

struct flow {
	struct trace_amount in, out;
};

struct tally {
	char *name;
	uint64_t events;
	struct flow heap, pools, objects, scopes;
};

struct grouping {
	const char *title;
	enum log_column column;
	GHashTable *groups; /* private, like the next */
	struct tally *last;
};

struct summary {
	struct tally all;
	uint64_t heap_peak, resident_peak;
	GArray *groupings;
};

struct summary *summary_new(void);
void summary_free(struct summary *summary);

/* Call before adding entries. Values past the limit are added up as "(other)". */
void summary_group_by(struct summary *summary, const char *title, enum log_column column);

void summary_add(struct summary *summary, const struct log_entry *entry);

/* Returns the tallies, those that allocated the most bytes first. The caller frees the array. */
GPtrArray *summary_list(const struct grouping *grouping);
