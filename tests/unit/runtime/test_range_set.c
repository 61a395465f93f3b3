#include "runtime/base/random.h"
#include "runtime/base/range_set.h"

#include <check.h>
#include <string.h>

Suite *unit_suite(void);

enum { SPACE = 200 };

static void check_against(const struct range_set *set, const bool *model)
{
	bool seen[SPACE] = { false }, is_apart = true;
	const struct range *ranges = set->ranges.items;

	for (size_t i = 0; i < set->ranges.count; i++) {
		is_apart &= ranges[i].start < ranges[i].end && (!i || ranges[i - 1].end < ranges[i].start);
		memset(seen + ranges[i].start, true, ranges[i].end - ranges[i].start);
	}
	ck_assert(is_apart && memcmp(seen, model, sizeof seen) == 0);
}

START_TEST(equals_a_bitmap_after_random_changes)
{
	struct range_set set = { 0 };
	bool model[SPACE] = { false };
	uint64_t seed = (uint64_t)_i;

	for (int step = 0; step < 2000; step++) {
		size_t length = random_next(&seed) % 20, start = random_next(&seed) % (SPACE - length);
		bool adds = random_next(&seed) % 2;

		if (adds)
			range_set_add(&set, (struct range){ start, start + length });
		else
			ck_assert(range_set_remove(&set, (struct range){ start, start + length }) ==
				  !!memchr(model + start, true, length));
		memset(model + start, adds, length);
		check_against(&set, model);
	}
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("range set");
	TCase *tests = tcase_create("model");

	tcase_add_loop_test(tests, equals_a_bitmap_after_random_changes, 0, 4);
	suite_add_tcase(suite, tests);
	return suite;
}
