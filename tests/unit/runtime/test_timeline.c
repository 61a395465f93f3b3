/* The timeline and the growth log, with times that the test chooses. */
#include "runtime/record/growth.h"
#include "runtime/record/timeline.h"

#include <check.h>
#include <string.h>

#define MS UINT64_C(1000000)

Suite *unit_suite(void);

static struct heap_totals totals;
static const struct trace_moment *moments;
static size_t count;

static void start(bool is_shared)
{
	memset(&totals, 0, sizeof totals);
	timeline_start(&totals, is_shared);
}

static void set_level(uint64_t time, int64_t bytes)
{
	totals.live_bytes = bytes;
	totals.peak_bytes = bytes > totals.peak_bytes ? bytes : totals.peak_bytes;
	timeline_note(time, (struct level){ 0, bytes });
}

static uint64_t level_at(uint64_t time)
{
	uint64_t level = 0;

	for (size_t i = 0; i < count && moments[i].time <= time; i++)
		level = moments[i].live.bytes;
	return level;
}

static int64_t sawtooth(uint64_t step)
{
	return step == 30000 ? 100000 : step == 70000 ? 1 : 1000 + (int64_t)(step * 7 % 100);
}

START_TEST(a_long_run_keeps_true_levels_and_its_extremes)
{
	size_t extremes = 0;

	start(_i);
	for (uint64_t step = 0; step < 100000; step++)
		set_level(step * MS, sawtooth(step));
	count = timeline_read(99999 * MS, &moments);
	ck_assert_uint_le(count, _i ? TIMELINE_MOMENTS : 2048);
	ck_assert_uint_eq(totals.moment_count, count);
	for (size_t i = 0; i + 1 < count; i++) {
		ck_assert_uint_eq(moments[i].live.bytes, (uint64_t)sawtooth(moments[i].time / MS));
		ck_assert_uint_le(moments[i + 1].time - moments[i].time, 100000 * MS / (_i ? 64 : 256));
		extremes += moments[i].time == 30000 * MS || moments[i].time == 70000 * MS;
	}
	ck_assert_uint_eq(extremes, 2);
}
END_TEST

START_TEST(a_spike_within_a_batch_has_no_width)
{
	start(false);
	set_level(MS, 10);
	timeline_note(5 * MS, (struct level){ 1, 500 });
	count = timeline_read(9 * MS, &moments);
	ck_assert_uint_eq(count, 4);
	ck_assert_uint_eq(moments[1].live.bytes, 500);
	ck_assert_uint_eq(level_at(5 * MS), 10);
}
END_TEST

START_TEST(late_events_correct_the_moments_since)
{
	start(false);
	set_level(10 * MS, 1000);
	set_level(30 * MS, 1500);
	ck_assert(timeline_backdate(20 * MS, (struct level_change){ .end = { 0, -400 } }));
	totals.live_bytes = 1100;
	count = timeline_read(40 * MS, &moments);
	ck_assert_uint_eq(level_at(19 * MS), 1000);
	ck_assert_uint_eq(level_at(20 * MS), 600);
	ck_assert_uint_eq(level_at(30 * MS), 1100);
	ck_assert_uint_eq(level_at(40 * MS), 1100);
}
END_TEST

START_TEST(falsified_shared_moments_do_no_harm)
{
	start(true);
	for (uint64_t step = 0; step < 5000; step++) {
		for (size_t i = 0; i < TIMELINE_MOMENTS; i++)
			totals.moments[i] = (struct trace_moment){ (uint64_t)i << 63, { i, i } };
		set_level(step * MS, (int64_t)step);
		ck_assert_uint_le(totals.moment_count, TIMELINE_MOMENTS);
	}
}
END_TEST

enum { SITES = 1000 };

struct sites {
	struct growth growth;
	int64_t bytes[SITES];
	bool is_open[SITES];
};

static struct level close_site(void *owner, context_id site)
{
	struct sites *sites = owner;

	sites->is_open[site] = false;
	return (struct level){ 0, sites->bytes[site] };
}

static void change(struct sites *sites, uint64_t time, context_id site, int64_t bytes)
{
	growth_advance(&sites->growth, time, close_site, sites);
	if (!sites->is_open[site])
		growth_open(&sites->growth, site, (struct level){ 0, sites->bytes[site] });
	sites->is_open[site] = true;
	sites->bytes[site] += bytes;
}

/* The first round has few sites, and the second so many that the log must use longer intervals. */
START_TEST(growth_is_exact_in_each_interval)
{
	enum { STEPS = 1000 };
	static struct sites sites;
	context_id busy = _i ? SITES : 3;

	sites = (struct sites){ .growth.sites = busy };
	for (uint64_t step = 0; step < STEPS; step++) {
		change(&sites, step * MS, 0, 64);
		change(&sites, step * MS, 0, -64);
		for (context_id site = 1; site < busy; site++)
			change(&sites, step * MS, site, site);
		ck_assert_uint_le(sites.growth.changes.count, 80000);
	}
	uint64_t interval = growth_settle(&sites.growth, close_site, &sites);
	size_t intervals = (STEPS - 1) * MS / interval + 1;

	ck_assert(_i ? intervals >= 15 && intervals < 128 : intervals > 128 && intervals <= 256);
	ck_assert_uint_eq(sites.growth.changes.count, intervals * (busy - 1));
	VECTOR_EACH (struct trace_change, each, &sites.growth.changes) {
		uint64_t from = align_down(each->time, interval), to = smaller(from + interval, STEPS * MS);

		ck_assert_int_eq(each->bytes, each->site * ((to + MS - 1) / MS - (from + MS - 1) / MS));
	}
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("timeline");
	TCase *tests = tcase_create("timeline");

	tcase_set_timeout(tests, 120);
	tcase_add_loop_test(tests, a_long_run_keeps_true_levels_and_its_extremes, 0, 2);
	tcase_add_test(tests, a_spike_within_a_batch_has_no_width);
	tcase_add_test(tests, late_events_correct_the_moments_since);
	tcase_add_test(tests, falsified_shared_moments_do_no_harm);
	tcase_add_loop_test(tests, growth_is_exact_in_each_interval, 0, 2);
	suite_add_tcase(suite, tests);
	return suite;
}
