/* One process's heap over time, in the form that assets/timeline.js and growth.js read. */
#pragma once

#include "tool/render/html/card.h"
#include "tool/render/html/flame.h"

/* The time, bytes and blocks of each moment, in one array. */
json_t *html_timeline_moments(const struct process_profile *profile);

/*
 * Null if the trace has no growth. Otherwise {"interval", "series"}: for each stack its "node" in the flame graph, and
 * as "changes" the number of the interval, the bytes and the blocks of each. A series that "is_sum" has the stacks that
 * are not listed: those with the same marked line as its own, or with a null "stack" all that remain.
 */
json_t *html_timeline_growth(struct html_writer *writer, struct html_flame *flame,
			     const struct process_profile *profile);
