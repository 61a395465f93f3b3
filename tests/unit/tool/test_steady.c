#include "unit.h"

#include "tool/model/steady.h"

#include <glib.h>

enum { MOST = 128, NOISE_TRIALS = 2000 };

typedef int64_t shape(int at, int count);

static GRand *chance;

static int64_t leak(int at, int count G_GNUC_UNUSED)
{
	return 5000 + 100L * at;
}

static int64_t leak_in_steps(int at, int count G_GNUC_UNUSED)
{
	return 500L * (at / 5);
}

static int64_t leak_behind_warm_up(int at, int count)
{
	return 1000000L * MIN(at, count / 4) + 100L * at;
}

static int64_t leak_under_collector(int at, int count G_GNUC_UNUSED)
{
	return 100L * at + 50000L * (at % 4);
}

static int64_t leak_under_load(int at, int count G_GNUC_UNUSED)
{
	return 100L * at + g_rand_int_range(chance, 0, 300);
}

static int64_t cache(int at, int count)
{
	return 100L * MIN(at, count / 2);
}

static int64_t late_cache(int at, int count)
{
	return 100L * MIN(at, count * 3 / 4 - 1);
}

static int64_t cache_with_evictions(int at, int count)
{
	return 1000 * cache(at, count) + g_rand_int_range(chance, 0, 300);
}

static int64_t saturating_cache(int at, int count)
{
	return 1000000 - (1000000 >> (at * 12 / count));
}

static int64_t single_step(int at, int count)
{
	return at < count - 1 ? 0 : 1000000;
}

static int64_t collector(int at, int count G_GNUC_UNUSED)
{
	return 50000L * (at % 7);
}

static int64_t noise(int at G_GNUC_UNUSED, int count G_GNUC_UNUSED)
{
	return g_rand_int_range(chance, 0, 100000);
}

static struct steady judge(shape *level, int count)
{
	double times[MOST];
	int64_t values[MOST];

	chance = chance ? chance : g_rand_new_with_seed(1);
	for (int at = 0; at < count; at++) {
		times[at] = at;
		values[at] = level(at, count);
	}
	return steady_judge(times, values, (unsigned)count);
}

static shape *const leaks[] = { leak, leak_in_steps, leak_behind_warm_up, leak_under_collector, leak_under_load };
static shape *const others[] = { cache, late_cache, cache_with_evictions, saturating_cache, single_step, collector };

START_TEST(a_leak_grows_at_its_own_rate)
{
	for (int count = 40; count <= MOST; count++) {
		struct steady steady = judge(leaks[_i], count);

		ck_assert_msg(steady.grows, "not with %d readings", count);
		ck_assert_double_eq_tol(steady.per_second, 100, 15);
	}
}
END_TEST

START_TEST(what_levels_off_does_not_grow)
{
	for (int count = 12; count <= MOST; count++)
		ck_assert_msg(!judge(others[_i], count).grows, "it does with %d readings", count);
}
END_TEST

START_TEST(noise_does_not_grow)
{
	for (int trial = 0; trial < NOISE_TRIALS; trial++)
		ck_assert(!judge(noise, 21).grows && !judge(noise, 61).grows);
}
END_TEST

START_TEST(it_takes_four_readings)
{
	ck_assert(!judge(leak, 3).grows);
	ck_assert_int_eq(judge(leak, 4).growth, 300);
	ck_assert(!judge(cache, 5).grows);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("steady");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, a_leak_grows_at_its_own_rate, 0, COUNT_OF(leaks));
	tcase_add_loop_test(tests, what_levels_off_does_not_grow, 0, COUNT_OF(others));
	tcase_add_test(tests, noise_does_not_grow);
	tcase_add_test(tests, it_takes_four_readings);
	suite_add_tcase(suite, tests);
	return suite;
}
