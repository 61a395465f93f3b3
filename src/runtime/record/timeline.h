/*
 * The live heap over time, as a bounded list of trace_moment.
 *
 * Time is cut into equal cells, whose length doubles whenever the list is full. A cell keeps its last level, and its
 * lowest and highest if these go beyond the levels on both sides. So every moment is a level that the heap had at that
 * time, and neither a spike nor a dip is lost or stretched.
 *
 * Any thread may call these inside a section, and none waits.
 */
#pragma once

#include "common/live_format.h"
#include "runtime/os/compiler.h"

/* What a batch of events does to the heap, relative to the level before it. */
struct level_change {
	struct level end, highest;
};

/*
 * Starts afresh, to follow `totals`. If they are shared, their own shorter list holds the moments. Call it while there
 * is one thread.
 */
void timeline_start(struct heap_totals *totals, bool is_shared);

/* Call after a change to the totals, during which the heap reached `highest`. */
void timeline_note(uint64_t time, struct level highest);

/*
 * Call before the totals are changed for events of an earlier time; it corrects the moments since. If it returns false,
 * use timeline_note() instead.
 */
bool timeline_backdate(uint64_t time, struct level_change change);

/* Needs the world stopped. The last moment is at `now`. */
size_t timeline_read(uint64_t now, const struct trace_moment **moments);
