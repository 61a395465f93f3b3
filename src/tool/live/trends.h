/* The recent readings of a running process, for `top`. Symbols are looked up once, however often it is read. */
#pragma once

#include "tool/live/target.h"
#include "tool/model/memory.h"

/* Growth is averaged over the last few readings, so that the order of the list stays steady. */
enum { TRENDS_WINDOW = 10 };

struct trend {
	struct memory_row now;
	double amount_rate, count_rate; /* a second */
};

struct trends {
	const struct target *target;
	struct model *model; /* holds only the last reading */
	GArray *list;        /* of struct trend, largest first */
	double heap_rate, resident_rate;
	double seconds;  /* the time that the rates cover; 0 after the first reading */
	GQueue readings; /* these two are private */
	GHashTable *keys;
};

struct trends *trends_new(const struct target *target, const struct options *options);
void trends_free(struct trends *trends);

bool trends_read(struct trends *trends, GError **error);

/* The process, as of the last reading. */
const struct process *trends_process(const struct trends *trends);

/* Threads and descriptors grow in number, as do mappings of which nothing is resident. The rest grow in bytes. */
static inline bool trend_is_in_number(const struct trend *trend)
{
	return trend->now.kind >= ROW_THREAD || (trend->now.kind == ROW_MAPPING && !trend->now.usage.amount);
}

static inline double trend_rate(const struct trend *trend)
{
	return trend_is_in_number(trend) ? trend->count_rate : trend->amount_rate;
}
