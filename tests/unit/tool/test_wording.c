#include "unit.h"

#include "tool/base/message.h"
#include "tool/base/wording.h"

START_TEST(numbers_counts_and_sizes)
{
	g_autofree char *numbers = g_strjoin(" ", NUMBER(0), NUMBER(999), NUMBER(1000), NUMBER(UINT64_MAX), NULL);
	g_autofree char *counts = g_strjoin(", ", COUNT(1, "block"), COUNT(0, "block"), COUNT(2, "process"), NULL);
	g_autofree char *sizes = g_strjoin(", ", SIZE(1023), SIZE(1536), SIZE((1 << 20) - 1), SIZE(UINT64_MAX), NULL);

	ck_assert_str_eq(numbers, "0 999 1,000 18,446,744,073,709,551,615");
	ck_assert_str_eq(counts, "1 block, 0 blocks, 2 processes");
	ck_assert_str_eq(sizes, "1023 B, 1.5 KiB, 1.0 MiB, 16.0 EiB");
}
END_TEST

START_TEST(printable_text_keeps_letters_and_loses_controls)
{
	g_autofree char *text = message_printable("gr\xc3\xbcn\033[2J\n\xc2\x9b\xff!");

	ck_assert_str_eq(text, "gr\xc3\xbcn?[2J??\xef\xbf\xbd!");
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("wording");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, numbers_counts_and_sizes);
	tcase_add_test(tests, printable_text_keeps_letters_and_loses_controls);
	suite_add_tcase(suite, tests);
	return suite;
}
