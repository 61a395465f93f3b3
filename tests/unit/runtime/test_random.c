#include "runtime/base/random.h"

#include <check.h>
#include <math.h>

Suite *unit_suite(void);

START_TEST(chance_equals_libm)
{
	double x = ldexp(1, _i - 40);

	ck_assert_double_eq_tol(random_chance_within(x) / -expm1(-x), 1, 1e-8);
}
END_TEST

START_TEST(distances_are_exponential)
{
	enum { DRAWS = 200000 };
	uint64_t state = 1;
	double sum = 0, long_ones = 0;

	for (int i = 0; i < DRAWS; i++) {
		double distance = random_exponential(&state, 1000);

		sum += distance;
		long_ones += distance > 2000;
	}
	ck_assert_double_eq_tol(sum / DRAWS, 1000, 10);
	ck_assert_double_eq_tol(long_ones / DRAWS, exp(-2), 0.003);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("random");
	TCase *tests = tcase_create("sampling");

	tcase_add_loop_test(tests, chance_equals_libm, 0, 50);
	tcase_add_test(tests, distances_are_exponential);
	suite_add_tcase(suite, tests);
	return suite;
}
