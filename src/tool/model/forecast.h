/* What grows steadily in a series of readings, and when that reaches a limit. */
#pragma once

#include "tool/model/series.h"
#include "tool/model/steady.h"

struct grower {
	struct memory_row now;
	struct steady bytes, count; /* the bytes are the mapped ones if only those grow */
	bool is_resident;
	double mapped_per_second;
	bool is_filling; /* its large blocks are, by inference, what is becoming resident */
	GArray *levels;  /* of int64_t, for each reading: the bytes, or the number of threads or descriptors */
};

struct forecast {
	unsigned readings; /* all that were added */
	double seconds;
	GArray *times;                     /* of double, from 0 */
	GArray *figures;                   /* of struct trace_memory, for each time; all zeros if they are not known */
	GPtrArray *growers;                /* the most bytes a second first */
	struct steady parts[MEMORY_PARTS]; /* growth that none of those explains */
	int64_t bytes, resources;          /* all that growth: in bytes, and in threads and descriptors */
	double replaced_share; /* of the heap contexts' growth, what only replaces blocks from before an attach */
	double resident_per_second, mapped_per_second;
	bool is_limited_by_addresses; /* that limit comes before the one on resident memory */
	double seconds_to_memory_limit, seconds_to_descriptor_limit; /* negative if that does not come */
};

/* The series must have a reading. */
struct forecast forecast_make(struct series *series);
void forecast_clear(struct forecast *forecast);

/* Bytes, but for threads and descriptors their number. */
static inline double grower_rate(const struct grower *grower)
{
	return grower->now.kind >= ROW_THREAD ? grower->count.per_second : grower->bytes.per_second;
}
