/*
 * One thread's log of how much each site's live blocks changed in each interval of time.
 *
 * A site is opened at its first event in an interval, and closed when the interval ends, so that further events cost
 * nothing here. Intervals double in length as the process ages, and also when the log outgrows the number of sites.
 * Whoever drains the thread's ring calls these.
 */
#pragma once

#include "common/live_format.h"
#include "runtime/base/memory.h"
#include "runtime/blocks/block.h"

/* All zeros is an empty log. */
struct growth {
	struct vector changes; /* struct trace_change, oldest first; an open one has its site's first level, negated */
	size_t closed;         /* how many of them are */
	size_t merged;         /* how many were left by the last merge */
	size_t sites;          /* that the thread has counters for; its owner keeps this up to date */
	uint64_t time;         /* within the open interval */
	unsigned doublings;    /* of the intervals' length */
};

/* Gives the present level of an open site, which needs growth_open() again before its next event. */
typedef struct level growth_closer(void *owner, context_id site);

/* Call before counting events that happened at `time`. */
void growth_advance(struct growth *growth, uint64_t time, growth_closer *closer, void *owner);

void growth_open(struct growth *growth, context_id site, struct level level);

/* Closes all sites, so that `changes` can be read, and returns the intervals' length in ns. */
uint64_t growth_settle(struct growth *growth, growth_closer *closer, void *owner);
