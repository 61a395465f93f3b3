/*
 * A Check fixture that makes each test answer for its own leaks. One test here leaks on purpose:
 *
 *	leaktrace run build/examples/check_fixture
 */
#include <check.h>
#include <leaktrace.h>
#include <string.h>

static uint64_t start;
static char *volatile greeting;

static void take_checkpoint(void)
{
	start = leaktrace_checkpoint();
}

static void assert_no_leaks(void)
{
	long lost = leaktrace_check_since(start);

	ck_assert_msg(lost == 0, "blocks lost: %ld", lost);
}

START_TEST(frees_its_greeting)
{
	greeting = strdup("hello");
	ck_assert_str_eq(greeting, "hello");
	free(greeting);
}
END_TEST

START_TEST(forgets_its_greeting)
{
	greeting = strdup("hello");
	ck_assert_str_eq(greeting, "hello");
	greeting = NULL;
}
END_TEST

int main(void)
{
	Suite *suite = suite_create("greetings");
	TCase *tests = tcase_create("memory");
	SRunner *runner = srunner_create(suite);

	tcase_add_checked_fixture(tests, take_checkpoint, assert_no_leaks);
	tcase_add_test(tests, forgets_its_greeting);
	tcase_add_test(tests, frees_its_greeting);
	suite_add_tcase(suite, tests);
	srunner_run_all(runner, CK_VERBOSE);
	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed != 0;
}
