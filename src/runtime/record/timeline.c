#include "runtime/record/timeline.h"

#include <string.h>

enum { OWN_MOMENTS = 2048, FIRST_SHIFT = 14, LAST_SHIFT = 63, MOMENTS_PER_BATCH = 2 };

static struct trace_moment own_moments[OWN_MOMENTS] BULKY;

/* Shared moments lie in a file that another user may write to, so their values are only ever compared. */
static struct {
	atomic_flag busy;    /* guards the moments and the last three fields */
	_Atomic bool missed; /* a thread found it busy, so the holder must look at the totals again */
	struct heap_totals *totals;
	struct trace_moment *moments;
	size_t capacity;
	size_t count;
	unsigned shift;     /* the logarithm of a cell's length in ns */
	int64_t noted_peak; /* in bytes */
} timeline;

void timeline_start(struct heap_totals *totals, bool is_shared)
{
	atomic_flag_clear(&timeline.busy);
	timeline.totals = totals;
	timeline.moments = is_shared ? totals->moments : own_moments;
	timeline.capacity = is_shared ? TIMELINE_MOMENTS : OWN_MOMENTS;
	timeline.count = 0;
	timeline.shift = FIRST_SHIFT;
	timeline.noted_peak = 0;
}

static bool share_a_cell(size_t one, size_t other)
{
	return timeline.moments[one].time >> timeline.shift == timeline.moments[other].time >> timeline.shift;
}

/* Moves the moments of one cell that are kept to `out`, and returns the position after them. */
static size_t thin_cell(size_t out, size_t first, size_t end)
{
	struct trace_moment *moments = timeline.moments;
	uint64_t before = out ? moments[out - 1].live.bytes : 0;
	size_t low = end - 1, high = end - 1;

	for (size_t i = first; i < end; i++) {
		low = moments[i].live.bytes < moments[low].live.bytes ? i : low;
		high = moments[i].live.bytes > moments[high].live.bytes ? i : high;
	}
	for (size_t i = first; i < end; i++)
		if (i == end - 1 || (i == low && moments[i].live.bytes < before) ||
		    (i == high && moments[i].live.bytes > before))
			moments[out++] = moments[i];
	return out;
}

static void thin_all_cells(void)
{
	size_t out = 0;

	for (size_t first = 0, end = 0; first < timeline.count; first = end) {
		while (++end < timeline.count && share_a_cell(first, end))
			;
		out = thin_cell(out, first, end);
	}
	timeline.count = out;
}

static void make_room(void)
{
	size_t enough = timeline.capacity / 4 * 3;

	if (timeline.count + MOMENTS_PER_BATCH <= timeline.capacity)
		return;
	for (thin_all_cells(); timeline.count > enough && timeline.shift < LAST_SHIFT; thin_all_cells())
		timeline.shift++;
	timeline.count = smaller(timeline.count, enough);
}

/* One thread may have drained the free of a block before another has drained its allocation. */
static uint64_t add_to_zero(uint64_t figure, int64_t change)
{
	uint64_t sum = figure + (uint64_t)change;

	return (int64_t)sum > 0 ? sum : 0;
}

static struct trace_amount raised(struct trace_amount amount, struct level change)
{
	return (struct trace_amount){ add_to_zero(amount.blocks, change.blocks),
				      add_to_zero(amount.bytes, change.bytes) };
}

static void append(uint64_t time, struct level highest)
{
	const struct heap_totals *totals = timeline.totals;
	struct level now = { LOAD_RELAXED(&totals->live_blocks), LOAD_RELAXED(&totals->live_bytes) };
	struct level peak = { LOAD_RELAXED(&totals->peak_blocks), LOAD_RELAXED(&totals->peak_bytes) };
	struct trace_moment *moments = timeline.moments;

	/* The thread that reached a new peak may have found the timeline busy. */
	highest = peak.bytes > timeline.noted_peak ? peak : highest;
	timeline.noted_peak = peak.bytes;
	make_room();

	size_t first = timeline.count, end = first;

	time = first ? larger(time, moments[first - 1].time) : time;
	if (highest.bytes > now.bytes)
		moments[end++] = (struct trace_moment){ time, raised((struct trace_amount){ 0 }, highest) };
	moments[end++] = (struct trace_moment){ time, raised((struct trace_amount){ 0 }, now) };
	while (first && share_a_cell(first - 1, end - 1))
		first--;
	timeline.count = thin_cell(first, first, end);
}

/* The flags are sequentially consistent: either the holder sees `missed`, or the other thread sees it let go. */
static bool try_to_hold(void)
{
	return !atomic_flag_test_and_set(&timeline.busy);
}

static void let_go(void)
{
	timeline.totals->moment_count = timeline.count;
	atomic_flag_clear(&timeline.busy);
}

static void catch_up(uint64_t time)
{
	while (timeline.missed && try_to_hold()) {
		timeline.missed = false;
		append(larger(time, LOAD_RELAXED(&timeline.totals->time)), (struct level){ 0 });
		let_go();
	}
}

void timeline_note(uint64_t time, struct level highest)
{
	STORE_RELAXED(&timeline.totals->time, time);
	if (try_to_hold()) {
		append(time, highest);
		let_go();
	} else {
		timeline.missed = true;
	}
	catch_up(time);
}

bool timeline_backdate(uint64_t time, struct level_change change)
{
	struct trace_moment *moments = timeline.moments;

	if (!try_to_hold())
		return false;
	make_room();

	size_t place = timeline.count;
	struct trace_amount before = { 0 };

	for (; place && moments[place - 1].time > time; place--)
		moments[place - 1].live = raised(moments[place - 1].live, change.end);
	before = place ? moments[place - 1].live : before;
	memmove(moments + place + MOMENTS_PER_BATCH, moments + place, (timeline.count - place) * sizeof *moments);
	moments[place] = (struct trace_moment){ time, raised(before, change.highest) };
	moments[place + 1] = (struct trace_moment){ time, raised(before, change.end) };
	timeline.count += MOMENTS_PER_BATCH;
	/* A peak that these events make is drawn here, and not again when it reaches the totals. */
	if (LOAD_RELAXED(&timeline.totals->live_bytes) + change.highest.bytes > timeline.noted_peak)
		timeline.noted_peak = LOAD_RELAXED(&timeline.totals->live_bytes) + change.highest.bytes;
	let_go();
	catch_up(time);
	return true;
}

size_t timeline_read(uint64_t now, const struct trace_moment **moments)
{
	timeline_note(now, (struct level){ 0 });
	*moments = timeline.moments;
	return timeline.count;
}
