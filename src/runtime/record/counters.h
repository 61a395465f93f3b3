/*
 * Turns the rings' events into totals and the peak, and when profiling into counts per site, their growth and the
 * timeline.
 *
 * Threads touch shared counters once per batch. So the peak is exact for one thread; with more, it is off by at most
 * what the others have yet to drain: RING_EVENTS * URGENT_SIZE each.
 */
#pragma once

#include "common/live_format.h"
#include "runtime/record/growth.h"
#include "runtime/record/pace.h"
#include "runtime/record/tree.h"

/* One thread's counters. Whoever drains its ring writes it; the totals are atomic so that others may read them. */
struct counters {
	_Atomic uint64_t allocations, bytes_allocated, frees, bytes_freed;
	uintptr_t newest;        /* the block that was allocated last */
	struct site_row **sites; /* a row, or NULL, for each chunk of ids; NULL before the first event is profiled */
	struct pace pace;
	struct growth growth;
};

void counters_start(void);
void counters_restart_in_child(void);
/* For a thread's counters that are not used again. */
void counters_free(struct counters *counters);

/* Gives zeroed memory for one thread's counters of a site, or NULL. */
typedef struct site_counters *counters_placer(context_id site);

/* Keeps all figures from now on where another process can see them. Call it before anything is counted. */
void counters_share(struct heap_totals *totals);

/*
 * Counts the next batch of a ring that is not empty, and returns its positions; it does not consume it. Once the
 * figures are shared, `placer` is asked for the counters of each new site.
 */
struct range counters_count(struct counters *counters, struct ring *ring, counters_placer *placer);

/* For a free in a signal handler that interrupted a wrapper, when the ring cannot be used. */
void counters_note_nested_free(size_t size);

/* Of the whole heap, as far as the rings are drained. */
uint64_t counters_live_bytes(void);
uint64_t counters_peak_bytes(void);

/* Sets the process-wide figures in a summary; then add each thread's. */
void counters_summarise(struct trace_summary *summary);
void counters_add_share(const struct counters *counters, struct trace_summary *summary);

/* How many blocks of this size one sampled block stands for. */
double counters_sample_weight(size_t size);

/* These two need the world stopped. */
void counters_each_site(const struct counters *counters, void (*visit)(const struct trace_counters *counts, void *data),
			void *data);
/* Makes `counters->growth` ready to be read, and returns the length of its intervals; 0 if growth is not recorded. */
uint64_t counters_settle_growth(struct counters *counters);
