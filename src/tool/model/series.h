/* The readings of one process over time, and what grows steadily in them. */
#pragma once

#include "tool/model/memory.h"
#include "tool/model/steady.h"

struct series *series_new(void);
void series_free(struct series *series);

/*
 * Adds what the model holds now, at a time in seconds. Use one model throughout. If `may_thin`, the readings come in
 * order, and a long series keeps only some of them, evenly spaced. A second reading of one time is ignored.
 */
void series_add(struct series *series, const struct model *model, double time, bool may_thin);

struct grower {
	struct holding now;
	struct steady bytes, count; /* the bytes are the mapped ones if only those grow */
	bool is_resident;
	double mapped_per_second;
	bool is_filling; /* its large blocks are, by inference, what is becoming resident */
	GArray *levels;  /* of int64_t, for each reading: the bytes, or the number of threads or descriptors */
};

struct outlook {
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
struct outlook series_outlook(struct series *series);
void outlook_clear(struct outlook *outlook);

/* Bytes, but for threads and descriptors their number. */
static inline double grower_rate(const struct grower *grower)
{
	return grower->now.kind >= HOLDING_THREAD ? grower->count.per_second : grower->bytes.per_second;
}
