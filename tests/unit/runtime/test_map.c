#include "runtime/base/map.h"
#include "runtime/base/random.h"

#include <check.h>

Suite *unit_suite(void);

enum { KEYS = 3000 };

START_TEST(equals_an_array_after_random_changes)
{
	static uint64_t model[KEYS];
	struct map map = { 0 };
	uint64_t seed = 1;
	bool agrees = true;

	for (uint64_t step = 1; step < 200000; step++) {
		uint64_t key = 1 + random_next(&seed) % (KEYS - 1), value = random_next(&seed) % 2 * step;

		agrees &= value ? map_put(&map, key, value) : map_remove(&map, key) == model[key];
		model[key] = value;
	}
	for (uint64_t key = 1; key < KEYS; key++)
		agrees &= map_get(&map, key) == model[key];
	ck_assert(agrees);
	map_free(&map);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("map");
	TCase *tests = tcase_create("model");

	tcase_add_test(tests, equals_an_array_after_random_changes);
	suite_add_tcase(suite, tests);
	return suite;
}
