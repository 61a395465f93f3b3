#include "faults.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

static void tidy(void **state)
{
	be_tidy();
}

static void body(void **state)
{
	lose(IN_BODY);
}

static void skipped(void **state)
{
	skip();
}

static void worker(void **state)
{
	lose_on_worker();
}

static void mishap(void **state)
{
	have_mishap();
}

static int set_up(void **state)
{
	lose(IN_SETUP);
	return 0;
}

static int tear_down(void **state)
{
	lose(IN_TEARDOWN);
	return 0;
}

static int outside(void **state)
{
	lose(OUTSIDE);
	return 0;
}

int main(void)
{
	const struct CMUnitTest first[] = { cmocka_unit_test(tidy), cmocka_unit_test(skipped), cmocka_unit_test(body) };
	const struct CMUnitTest second[] = { { "fixture", tidy, set_up, tear_down },
					     cmocka_unit_test(worker),
					     cmocka_unit_test(mishap) };
	int failed = cmocka_run_group_tests(first, NULL, NULL);

	outside(NULL);
	return failed + cmocka_run_group_tests(second, outside, outside);
}
