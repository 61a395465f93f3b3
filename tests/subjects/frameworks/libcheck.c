#include "faults.h"

#include <check.h>
#include <stdio.h>

START_TEST(tidy)
{
	be_tidy();
}
END_TEST

/* It makes the calls by which Check's progress is followed. */
START_TEST(body)
{
	char text[99];
	FILE *file = tmpfile();

	snprintf(text, sizeof text, "%s:%s", getenv("PATH"), getenv("LC_ALL"));
	fwrite(text, 1, sizeof text, file);
	rewind(file);
	fclose(file);
	lose(IN_BODY);
}
END_TEST

START_TEST(loop)
{
	if (_i == -2 || _i == 4)
		lose(IN_BODY);
}
END_TEST

START_TEST(fixture)
{
}
END_TEST

START_TEST(worker)
{
	lose_on_worker();
}
END_TEST

START_TEST(mishap)
{
	have_mishap();
}
END_TEST

static void set_up(void)
{
	lose(IN_SETUP);
}

static void tear_down(void)
{
	lose(IN_TEARDOWN);
}

static void outside(void)
{
	lose(OUTSIDE);
}

int main(void)
{
	Suite *suite = suite_create("suite");
	TCase *plain = tcase_create("plain"), *fixed = tcase_create("fixed");

	tcase_add_unchecked_fixture(plain, outside, outside);
	tcase_add_test(plain, tidy);
	tcase_add_test(plain, body);
	tcase_add_loop_test(plain, loop, -3, 6);
	tcase_add_test(plain, worker);
	tcase_add_test(plain, mishap);
	tcase_add_checked_fixture(fixed, be_tidy, NULL);
	tcase_add_checked_fixture(fixed, set_up, tear_down);
	tcase_add_test(fixed, fixture);
	suite_add_tcase(suite, plain);
	suite_add_tcase(suite, fixed);

	SRunner *runner = srunner_create(suite);

	srunner_run_all(runner, CK_SILENT);
	srunner_free(runner);
	outside();
	return 0;
}
