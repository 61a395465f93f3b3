#include "runtime/record/counters.h"

#include "runtime/base/assertions.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/base/random.h"
#include "runtime/record/timeline.h"

#include <string.h>

struct site_row {
	uint64_t ready; /* a bit for each site that has counters and, if growth is recorded, is open there */
	struct site_counters *sites[CHUNK_NODES];
};

/* Unsampled sites share this one, as do those that found no memory. It is never read. */
static struct site_counters uncounted;
static bool profiling, records_growth;

static struct heap_totals own_totals BULKY;
/*
 * It changes only while there is one thread. Shared totals, like placed counters, lie in a file that another user may
 * write to: nothing read from there may serve as an index, a size or a divisor.
 */
static struct heap_totals *whole = &own_totals;

static _Atomic uint64_t nested_frees, nested_bytes;

/* A live profile has no room for growth, and a service should not pay for it unasked. */
void counters_start(void)
{
	records_growth = options_need_profile(&settings);
	profiling = settings.live || records_growth;
	timeline_start(whole, false);
}

void counters_share(struct heap_totals *totals)
{
	whole = totals;
	timeline_start(whole, whole != &own_totals);
}

void counters_restart_in_child(void)
{
	counters_share(&own_totals);
	memset(&own_totals, 0, offsetof(struct heap_totals, moments));
	nested_frees = nested_bytes = 0;
}

void counters_free(struct counters *counters)
{
	memory_unmap(counters->sites, CHUNK_LIMIT * sizeof *counters->sites);
}

double counters_sample_weight(size_t size)
{
	return settings.sample ? 1 / random_chance_within((double)larger(size, 1) / (double)settings.sample) : 1;
}

static struct site_counters *new_site(context_id site, counters_placer *placer)
{
	struct site_counters *found = tree_is_sampled(site) ? NULL : &uncounted;

	found = !found && whole != &own_totals ? placer(site) : found;
	found = found ? found : memory_keep(sizeof *found);
	return found ? found : &uncounted;
}

static NOINLINE struct site_counters *make_ready(struct counters *counters, context_id site, counters_placer *placer)
{
	struct site_row **row = &counters->sites[site / CHUNK_NODES];

	if (!*row && !(*row = memory_keep(sizeof **row)))
		return &uncounted;
	struct site_counters **found = &(*row)->sites[site % CHUNK_NODES];

	if (!*found) {
		*found = new_site(site, placer);
		counters->growth.sites++;
	}
	if (records_growth && *found != &uncounted)
		growth_open(&counters->growth, site, site_counters_level(*found));
	(*row)->ready |= UINT64_C(1) << site % CHUNK_NODES;
	return *found;
}

static struct level close_site(void *counters, context_id site)
{
	struct site_row *row = ((struct counters *)counters)->sites[site / CHUNK_NODES];

	row->ready &= ~(UINT64_C(1) << site % CHUNK_NODES);
	return site_counters_level(row->sites[site % CHUNK_NODES]);
}

ALWAYS_INLINE struct trace_amount weigh(size_t size, bool sampling)
{
	double weight = sampling ? counters_sample_weight(size) : 1;

	return sampling ? (struct trace_amount){ (uint64_t)(weight * BLOCK_UNIT), (uint64_t)(weight * (double)size) }
			: (struct trace_amount){ BLOCK_UNIT, size };
}

/* The kinds alternate unpredictably, so they serve as masks and indices, and nothing branches on them. */
ALWAYS_INLINE void count_by_site(struct counters *counters, const struct event *event, const struct event *end,
				 bool sampling, counters_placer *placer)
{
	int64_t level = LOAD_RELAXED(&whole->live_bytes), peak = LOAD_RELAXED(&whole->peak_bytes);
	uintptr_t newest = counters->newest;
	struct site_row **sites = counters->sites;

	for (peak = level > peak ? level : peak; event != end; event++) {
		const struct site_row *row = sites[event->site / CHUNK_NODES];
		struct site_counters *site = likely(row && row->ready >> event->site % CHUNK_NODES & 1)
						     ? row->sites[event->site % CHUNK_NODES]
						     : make_ready(counters, event->site, placer);
		uint64_t is_free = event->kind, mask = -is_free, size = event->size;
		uint64_t is_short_lived = mask & -(uint64_t)(event->address == newest);

		newest ^= (newest ^ event->address) & ~mask;
		if (!sampling || site != &uncounted) {
			struct trace_amount amount = weigh(size, sampling);

			if (site->noted_peak != peak) {
				site->noted_peak = peak;
				site->at_peak = site_counters_level(site);
			}
			site->by_kind[is_free].blocks += amount.blocks;
			site->by_kind[is_free].bytes += amount.bytes;
			site->short_lived += amount.blocks & is_short_lived;
		}
		level += (int64_t)((size ^ mask) - mask);
		peak = level > peak ? level : peak;
	}
	counters->newest = newest;
}

static NOINLINE void profile_events(struct counters *counters, const struct event *first, const struct event *end,
				    uint64_t time, counters_placer *placer)
{
	if (!counters->sites && !(counters->sites = memory_map(CHUNK_LIMIT * sizeof *counters->sites)))
		return;
	if (records_growth)
		growth_advance(&counters->growth, time, close_site, counters);
	if (settings.sample)
		count_by_site(counters, first, end, true, placer);
	else
		count_by_site(counters, first, end, false, placer);
}

struct change {
	struct level_change level;
	uint64_t allocations, bytes_allocated;
};

/* A level in one number, bytes above blocks, so that one addition and one comparison per event serve both. */
enum { PACKED_BLOCK_BITS = 9 };
_Static_assert(RING_EVENTS < 1 << (PACKED_BLOCK_BITS - 1), "a batch's blocks, with their sign, must fit");

ALWAYS_INLINE struct level unpack(int64_t packed)
{
	int64_t bytes = (packed + (1 << (PACKED_BLOCK_BITS - 1))) >> PACKED_BLOCK_BITS;

	return (struct level){ packed - bytes * (1 << PACKED_BLOCK_BITS), bytes };
}

ALWAYS_INLINE struct change add_up(const struct event *event, const struct event *end)
{
	int64_t level = 0, highest = 0, moved = 0;

#pragma GCC unroll 4
	for (; event != end; event++) {
		int64_t amount = (int64_t)(event->size << PACKED_BLOCK_BITS) + 1;
		int64_t sign = -(int64_t)event->kind; /* as a mask, since the kinds alternate unpredictably */

		moved += amount;
		level += (amount ^ sign) - sign;
		highest = level > highest ? level : highest;
	}
	struct level allocated = unpack((moved + level) / 2);

	return (struct change){ { unpack(level), unpack(highest) },
				(uint64_t)allocated.blocks,
				(uint64_t)allocated.bytes };
}

static void add_to(_Atomic uint64_t *own, uint64_t amount)
{
	STORE_RELAXED(own, LOAD_RELAXED(own) + amount);
}

struct range counters_count(struct counters *counters, struct ring *ring, counters_placer *placer)
{
	struct range batch = ring_peek(ring);
	struct batch_time when = profiling ? pace_date_batch(&counters->pace, ring, &batch) : (struct batch_time){ 0 };
	/* A batch ends with its lap at the latest, so it is in one piece. */
	const struct event *first = ring_at(ring, batch.start), *end = first + (batch.end - batch.start);

	if (profiling)
		profile_events(counters, first, end, when.time, placer);

	struct change change = add_up(first, end);
	bool is_in_timeline = when.is_past && timeline_backdate(when.time, change.level);
	struct level highest = {
		atomic_fetch_add_explicit(&whole->live_blocks, change.level.end.blocks, memory_order_relaxed) +
			change.level.highest.blocks,
		atomic_fetch_add_explicit(&whole->live_bytes, change.level.end.bytes, memory_order_relaxed) +
			change.level.highest.bytes,
	};

	add_to(&counters->allocations, change.allocations);
	add_to(&counters->bytes_allocated, change.bytes_allocated);
	add_to(&counters->frees, batch.end - batch.start - change.allocations);
	add_to(&counters->bytes_freed, change.bytes_allocated - (uint64_t)change.level.end.bytes);
	for (int64_t peak = LOAD_RELAXED(&whole->peak_bytes); highest.bytes > peak;)
		if (atomic_compare_exchange_weak(&whole->peak_bytes, &peak, highest.bytes))
			STORE_RELAXED(&whole->peak_blocks, highest.blocks), peak = highest.bytes;
	if (profiling && !is_in_timeline)
		timeline_note(when.time, highest);
	return batch;
}

void counters_note_nested_free(size_t size)
{
	nested_frees++;
	nested_bytes += size;
	whole->live_blocks--;
	whole->live_bytes -= (int64_t)size;
}

uint64_t counters_live_bytes(void)
{
	int64_t bytes = LOAD_RELAXED(&whole->live_bytes);

	return bytes > 0 ? (uint64_t)bytes : 0;
}

uint64_t counters_peak_bytes(void)
{
	return (uint64_t)LOAD_RELAXED(&whole->peak_bytes);
}

void counters_summarise(struct trace_summary *summary)
{
	int64_t blocks = whole->peak_blocks;

	summary->allocated = (struct trace_amount){ 0 };
	summary->freed = (struct trace_amount){ nested_frees, nested_bytes };
	summary->peak = (struct trace_amount){ blocks > 0 ? (uint64_t)blocks : 0, (uint64_t)whole->peak_bytes };
}

void counters_add_share(const struct counters *counters, struct trace_summary *summary)
{
	summary->allocated.blocks += LOAD_RELAXED(&counters->allocations);
	summary->allocated.bytes += LOAD_RELAXED(&counters->bytes_allocated);
	summary->freed.blocks += LOAD_RELAXED(&counters->frees);
	summary->freed.bytes += LOAD_RELAXED(&counters->bytes_freed);
}

void counters_each_site(const struct counters *counters, void (*visit)(const struct trace_counters *counts, void *data),
			void *data)
{
	ASSERT_WORLD_STOPPED();
	for (context_id chunk = 0; counters->sites && chunk < tree_end() / CHUNK_NODES; chunk++) {
		for (context_id id = chunk * CHUNK_NODES; counters->sites[chunk] && id / CHUNK_NODES == chunk; id++) {
			const struct site_counters *site = counters->sites[chunk]->sites[id % CHUNK_NODES];

			if (!site || site == &uncounted)
				continue;
			struct trace_counters counts = site_counters_export(site, id, whole->peak_bytes);

			visit(&counts, data);
		}
	}
}

uint64_t counters_settle_growth(struct counters *counters)
{
	ASSERT_WORLD_STOPPED();
	return records_growth ? growth_settle(&counters->growth, close_site, counters) : 0;
}
