#include "runtime/record/counters.h"

#include "runtime/os/glibc.h"
#include "runtime/os/memory.h"
#include "runtime/os/process.h"
#include "runtime/os/random.h"
#include "runtime/record/tree.h"

#include <string.h>

/* Blocks are counted in fractions, because a sampled one stands for a fraction more than a whole number. */
enum { BLOCK_UNIT = 256, FIRST_INTERVAL = 100000 /* ns */ };

struct level {
	int64_t blocks, bytes;
};

struct site_counters {
	struct trace_amount allocated, freed;
	uint64_t short_lived;
	/*
	 * Copying every site at each new peak would be quadratic. Instead a site notes its level when it first changes
	 * after a peak, and which peak that was; a site that has not changed since is still at its level of then.
	 */
	int64_t noted_peak;
	struct level at_peak;
};

/* Unsampled sites share this one, which is never written. */
static struct site_counters uncounted;
static bool profiling;

/* Relaxed throughout: these are statistics, and order nothing. */
static struct {
	_Alignas(64) _Atomic int64_t live_blocks, live_bytes, peak_blocks, peak_bytes;
	_Atomic uint64_t stray_frees, stray_bytes;
} whole;

static struct {
	atomic_flag busy; /* guards the rest; a thread that finds it set skips its turn */
	uint64_t interval;
	size_t count;
	struct trace_moment moments[TIMELINE_MOMENTS];
} timeline;

void counters_start(bool profile)
{
	profiling = profile;
}

void counters_restart_in_child(void)
{
	memset(&whole, 0, sizeof whole);
	atomic_flag_clear(&timeline.busy);
	timeline.count = timeline.interval = 0;
}

double counters_sample_weight(size_t size)
{
	return settings.sample ? 1 / random_chance_within((double)larger(size, 1) / (double)settings.sample) : 1;
}

static struct site_counters *counters_of(struct counters *counters, context_id site)
{
	struct site_counters *found = (struct site_counters *)map_get(&counters->sites, site);

	if (likely(found))
		return found;
	found = tree_is_sampled(site) ? memory_keep(sizeof *found) : &uncounted;
	return found && map_put(&counters->sites, site, (uintptr_t)found) ? found : &uncounted;
}

static struct level level_of(const struct site_counters *site)
{
	return (struct level){ (int64_t)(site->allocated.blocks - site->freed.blocks),
			       (int64_t)(site->allocated.bytes - site->freed.bytes) };
}

static void count_at_site(struct counters *counters, const struct event *event, int64_t peak)
{
	struct site_counters *site = counters_of(counters, event->site);
	struct trace_amount amount = { BLOCK_UNIT, event->size };
	bool is_free = event->kind == EVENT_FREE, is_newest = event->address == counters->newest;

	counters->newest = is_free ? counters->newest : event->address;
	if (site == &uncounted)
		return;
	if (unlikely(settings.sample)) {
		double weight = counters_sample_weight(event->size);

		amount = (struct trace_amount){ (uint64_t)(weight * BLOCK_UNIT),
						(uint64_t)(weight * (double)event->size) };
	}
	if (site->noted_peak != peak) {
		site->noted_peak = peak;
		site->at_peak = level_of(site);
	}
	struct trace_amount *total = is_free ? &site->freed : &site->allocated;

	total->blocks += amount.blocks;
	total->bytes += amount.bytes;
	site->short_lived += is_free && is_newest ? amount.blocks : 0;
}

static void keep_higher(struct trace_moment *kept, const struct trace_moment *other)
{
	kept->time = other->time;
	if (other->live.bytes >= kept->live.bytes)
		kept->live = other->live;
}

static void note_moment(struct level level)
{
	struct trace_moment now = { glibc_monotonic_time() - process.image,
				    { level.blocks > 0 ? (uint64_t)level.blocks : 0,
				      level.bytes > 0 ? (uint64_t)level.bytes : 0 } };
	struct trace_moment *moments = timeline.moments;

	if (atomic_flag_test_and_set_explicit(&timeline.busy, memory_order_acquire))
		return;
	if (timeline.count == TIMELINE_MOMENTS) {
		timeline.count /= 2;
		timeline.interval = now.time / timeline.count;
		for (size_t i = 0; i < timeline.count; i++) {
			moments[i] = moments[2 * i];
			keep_higher(&moments[i], &moments[2 * i + 1]);
		}
	}
	if (timeline.count > 1 && moments[timeline.count - 1].time - moments[timeline.count - 2].time <
					  larger(timeline.interval, FIRST_INTERVAL))
		keep_higher(&moments[timeline.count - 1], &now);
	else
		moments[timeline.count++] = now;
	atomic_flag_clear_explicit(&timeline.busy, memory_order_release);
}

/* What a batch of events does to the heap, relative to the level before it. */
struct change {
	struct level end, highest;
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

ALWAYS_INLINE struct change add_up(struct counters *counters, struct ring *ring, struct range batch, bool by_site)
{
	int64_t base = by_site ? LOAD_RELAXED(&whole.live_bytes) : 0;
	int64_t peak = by_site ? LOAD_RELAXED(&whole.peak_bytes) : 0;
	int64_t level = 0, highest = 0, moved = 0;
	/* A batch ends with its lap at the latest, so it is in one piece. */
	const struct event *event = ring_at(ring, batch.start), *end = event + (batch.end - batch.start);

#pragma GCC unroll 4
	for (; event != end; event++) {
		int64_t amount = (int64_t)(event->size << PACKED_BLOCK_BITS) + 1;
		int64_t sign = -(int64_t)event->kind; /* as a mask, since the kinds alternate unpredictably */

		if (by_site)
			count_at_site(counters, event,
				      base + unpack(highest).bytes > peak ? base + unpack(highest).bytes : peak);
		moved += amount;
		level += (amount ^ sign) - sign;
		highest = level > highest ? level : highest;
	}
	struct level allocated = unpack((moved + level) / 2);

	return (struct change){ unpack(level), unpack(highest), (uint64_t)allocated.blocks, (uint64_t)allocated.bytes };
}

static void add_to(_Atomic uint64_t *own, uint64_t amount)
{
	STORE_RELAXED(own, LOAD_RELAXED(own) + amount);
}

void counters_count(struct counters *counters, struct ring *ring, struct range batch)
{
	struct change change = profiling ? add_up(counters, ring, batch, true) : add_up(counters, ring, batch, false);
	struct level highest = {
		atomic_fetch_add_explicit(&whole.live_blocks, change.end.blocks, memory_order_relaxed) +
			change.highest.blocks,
		atomic_fetch_add_explicit(&whole.live_bytes, change.end.bytes, memory_order_relaxed) +
			change.highest.bytes,
	};

	add_to(&counters->allocations, change.allocations);
	add_to(&counters->bytes_allocated, change.bytes_allocated);
	add_to(&counters->frees, batch.end - batch.start - change.allocations);
	add_to(&counters->bytes_freed, change.bytes_allocated - (uint64_t)change.end.bytes);
	for (int64_t peak = LOAD_RELAXED(&whole.peak_bytes); highest.bytes > peak;)
		if (atomic_compare_exchange_weak(&whole.peak_bytes, &peak, highest.bytes))
			STORE_RELAXED(&whole.peak_blocks, highest.blocks), peak = highest.bytes;
	if (profiling)
		note_moment(highest);
}

void counters_note_stray_free(size_t size)
{
	whole.stray_frees++;
	whole.stray_bytes += size;
	whole.live_blocks--;
	whole.live_bytes -= (int64_t)size;
}

void counters_summarise(struct trace_summary *summary)
{
	int64_t blocks = whole.peak_blocks;

	summary->allocated = (struct trace_amount){ 0 };
	summary->freed = (struct trace_amount){ whole.stray_frees, whole.stray_bytes };
	summary->peak = (struct trace_amount){ blocks > 0 ? (uint64_t)blocks : 0, (uint64_t)whole.peak_bytes };
}

void counters_add_share(const struct counters *counters, struct trace_summary *summary)
{
	summary->allocated.blocks += LOAD_RELAXED(&counters->allocations);
	summary->allocated.bytes += LOAD_RELAXED(&counters->bytes_allocated);
	summary->freed.blocks += LOAD_RELAXED(&counters->frees);
	summary->freed.bytes += LOAD_RELAXED(&counters->bytes_freed);
}

static uint64_t whole_blocks(uint64_t units)
{
	return (units + BLOCK_UNIT / 2) / BLOCK_UNIT;
}

void counters_each_site(const struct counters *counters, void (*visit)(const struct trace_counters *counts, void *data),
			void *data)
{
	for (size_t i = 0; counters->sites.entries && i <= counters->sites.mask; i++) {
		const struct site_counters *site = (const struct site_counters *)counters->sites.entries[i].value;

		if (!site || site == &uncounted)
			continue;
		struct level peak = site->noted_peak == whole.peak_bytes ? site->at_peak : level_of(site);

		visit(&(struct trace_counters){ .site = (context_id)counters->sites.entries[i].key,
						.allocated = { whole_blocks(site->allocated.blocks),
							       site->allocated.bytes },
						.freed = { whole_blocks(site->freed.blocks), site->freed.bytes },
						.peak_blocks = peak.blocks / BLOCK_UNIT,
						.peak_bytes = peak.bytes,
						.short_lived = whole_blocks(site->short_lived) },
		      data);
	}
}

size_t counters_timeline(const struct trace_moment **moments)
{
	note_moment((struct level){ whole.live_blocks, whole.live_bytes });
	*moments = timeline.moments;
	return timeline.count;
}
