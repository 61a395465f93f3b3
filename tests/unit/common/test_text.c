#include "common/text.h"
#include "unit.h"

#include <limits.h>
#include <string.h>

START_TEST(formats_like_printf)
{
	char buffer[128];
	struct text text = TEXT_OVER(buffer);

	text_format(&text, "%s|%.*s|%c|%d|%u|%x|100%%", "word", 2, "abc", 'z', -7, UINT_MAX, 255U);
	ck_assert_str_eq(buffer, "word|ab|z|-7|4294967295|ff|100%");
	ck_assert_uint_eq(text.length, strlen(buffer));
	ck_assert(!text.cut);
}

START_TEST(formats_the_widest_numbers)
{
	char buffer[128];
	struct text text = TEXT_OVER(buffer);

	text_format(&text, "%ld %lu %zx %d", LONG_MIN, ULONG_MAX, SIZE_MAX, 0);
	ck_assert_str_eq(buffer, "-9223372036854775808 18446744073709551615 ffffffffffffffff 0");
}

START_TEST(cuts_what_does_not_fit)
{
	char buffer[8] = "xxxxxxx";
	struct text text = text_over(buffer, 5);

	text_add(&text, "1234");
	ck_assert(!text.cut);
	text_add(&text, "5");
	ck_assert(text.cut);
	ck_assert_mem_eq(buffer, "1234\0xx", sizeof buffer);
}

START_TEST(replaces_control_characters)
{
	static const char hostile[] = "a\x1b[2J\n\x7f\xc3\xa9";
	char buffer[32];
	struct text text = TEXT_OVER(buffer);

	text_add_printable(&text, hostile, strlen(hostile));
	ck_assert_str_eq(buffer, "a?[2J??\xc3\xa9");
}

static const struct {
	const char *pattern, *name;
} patterns[] = {
	{ "%e.%p.json", "app.42.json" }, { "100%%", "100%" }, { "%%p", "%p" }, { "%q", "%q" }, { "end%", "end%" },
};

START_TEST(expands_file_name_patterns)
{
	char buffer[32];
	struct text text = TEXT_OVER(buffer);

	text_add_pattern(&text, patterns[_i].pattern, strlen(patterns[_i].pattern), 42, "/opt/bin/app");
	ck_assert_str_eq(buffer, patterns[_i].name);
}

Suite *unit_suite(void)
{
	Suite *suite = suite_create("text");
	TCase *tests = tcase_create("text");

	tcase_add_test(tests, formats_like_printf);
	tcase_add_test(tests, formats_the_widest_numbers);
	tcase_add_test(tests, cuts_what_does_not_fit);
	tcase_add_test(tests, replaces_control_characters);
	tcase_add_loop_test(tests, expands_file_name_patterns, 0, COUNT_OF(patterns));
	suite_add_tcase(suite, tests);
	return suite;
}
