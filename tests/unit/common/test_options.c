#include "common/options.h"
#include "unit.h"

#include <string.h>

static struct options options;
static char message[1024];

static void reset(void)
{
	options_init(&options);
}

static bool set(const char *name, const char *value)
{
	struct text error = TEXT_OVER(message);

	return options_set(&options, options_find(name, strlen(name)), value, "/start", &error);
}

static bool read_variables(char *const *variables)
{
	struct text messages = TEXT_OVER(message);

	return options_read_environment(&options, variables, "/start", &messages);
}

START_TEST(defaults_are_as_documented)
{
	ck_assert_uint_eq(options.exit_code, 23);
	ck_assert_uint_eq(options.depth, 64);
	ck_assert_uint_eq(options.quarantine, QUARANTINE_AUTO);
	ck_assert_uint_eq(options.fail_on, FINDING_DEFINITE | FINDING_INDIRECT | FINDING_ERRORS);
	ck_assert_uint_eq(options_shown(&options), options.fail_on | FINDING_POSSIBLE);
	ck_assert(options.enabled && !options.quiet && !options.output && !options_need_profile(&options));
}

START_TEST(every_option_has_help_and_a_valid_default)
{
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		ck_assert_msg(set(spec->name, ""), "%s: %s", spec->name, message);
		ck_assert_ptr_eq(options_find(spec->name, strlen(spec->name)), spec);
		ck_assert_int_eq(spec->help[strlen(spec->help) - 1], '.');
	}
}

static const struct {
	const char *typed;
	uint64_t bytes;
} sizes[] = {
	{ "0", 0 },          { " 4096\r\n", 4096 }, { "64k", 64 << 10 },  { "2 MB", 2 << 20 },
	{ "1GiB", 1 << 30 }, { "1.5K", 1536 },      { "3t", 3ULL << 40 }, { "7B", 7 },
};

START_TEST(reads_sizes)
{
	ck_assert(set("max-bytes", sizes[_i].typed));
	ck_assert_uint_eq(options.max_bytes, sizes[_i].bytes);
}

static const char *const truths[][2] = { { "0", "1" }, { "No", "YES" }, { "false", " True " }, { "OFF", "on" } };

START_TEST(reads_booleans)
{
	ck_assert(set("QUIET", truths[_i][1]) && options.quiet);
	ck_assert(set("QUIET", truths[_i][0]) && !options.quiet);
	ck_assert(set("GUARD", truths[_i][1]) && options.guard == GUARD_OVERFLOW);
	ck_assert(set("GUARD", truths[_i][0]) && options.guard == GUARD_OFF);
}

static const struct {
	const char *name, *value, *complaint;
} refusals[] = {
	{ "QUIET", "maybe", "'maybe' is not one of on, off" },
	{ "DEPTH", "0", "is not between 1 and 1024" },
	{ "DEPTH", "1025", "is not between 1 and 1024" },
	{ "DEPTH", "-1", "is not a whole number" },
	{ "DEPTH", "1K", "is not a whole number" },
	{ "EXIT_CODE", "256", "is not between 0 and 255" },
	{ "MAX_BYTES", "1.5", "is not a size" },
	{ "MAX_BYTES", "12 parsecs", "is not a size" },
	{ "MAX_BYTES", "99999999999999999999", "is not a size" },
	{ "MAX_BYTES", "99999999999T", "is not a size" },
	{ "GUARD_ALIGN", "24", "is not a power of two" },
	{ "GUARD_SIZES", "4K-16", "is not a range" },
	{ "FAIL_ON", "definite,lost", "'lost' is not one of" },
	{ "OUTPUT", "a.json,b.pdf", "'b.pdf' does not end in one of .txt" },
	{ "DETAIL", "\x1b[2J", "'?[2J'" },
};

START_TEST(refuses_bad_values)
{
	ck_assert(!set(refusals[_i].name, refusals[_i].value));
	ck_assert_msg(strstr(message, refusals[_i].complaint), "%s", message);
}

START_TEST(refuses_more_text_than_fits)
{
	static char value[OPTION_TEXT_LIMIT + 1];

	memset(value, 'x', sizeof value - 1);
	ck_assert(!set("EXCLUDE", value));
	ck_assert_ptr_nonnull(strstr(message, "is too long"));
	ck_assert(set("EXCLUDE", "short"));
	ck_assert_str_eq(options.exclude, "short");
}

START_TEST(reads_ranges)
{
	ck_assert(set("GUARD_SIZES", "16 - 4K") && options.guard_sizes.min == 16 && options.guard_sizes.max == 4096);
	ck_assert(set("GUARD_SIZES", "-64") && options.guard_sizes.min == 0 && options.guard_sizes.max == 64);
	ck_assert(set("GUARD_SIZES", "1M-") && options.guard_sizes.max == UINT64_MAX);
	ck_assert(set("GUARD_SIZES", "24") && options.guard_sizes.min == 24 && options.guard_sizes.max == 24);
}

START_TEST(shows_what_fails_unless_told)
{
	ck_assert(set("FAIL_ON", " Reachable ,, errors,"));
	ck_assert_uint_eq(options_shown(&options), FINDING_REACHABLE | FINDING_ERRORS | FINDING_POSSIBLE);
	ck_assert(set("SHOW", "none"));
	ck_assert_uint_eq(options_shown(&options), 0);
}

START_TEST(fixes_relative_paths)
{
	ck_assert(set("OUTPUT", " a.json , /tmp/b.TXT,") && set("DIR", "x,y") && set("ONLY", "a*, b"));
	ck_assert_str_eq(options.output, "/start/a.json,/tmp/b.TXT");
	ck_assert_str_eq(options.dir, "/start/x,y");
	ck_assert_str_eq(options.only, "a*,b");
	ck_assert(set("DIR", " ") && !options.dir);
}

START_TEST(steps_through_lists)
{
	const char *list = "one,three";
	size_t length = 0;

	ck_assert_str_eq(options_next_item(&list, &length), "one,three");
	ck_assert_uint_eq(length, 3);
	ck_assert_str_eq(options_next_item(&list, &length), "three");
	ck_assert_uint_eq(length, 5);
	ck_assert_ptr_null(options_next_item(&list, &length));
}

START_TEST(picks_formats_by_ending)
{
	ck_assert_int_eq(options_output_format("a.junit.xml", 11), FORMAT_JUNIT);
	ck_assert_int_eq(options_output_format("a.xml", 5), FORMAT_VALGRIND_XML);
	ck_assert_int_eq(options_output_format("gz", 2), FORMAT_UNKNOWN);
	ck_assert(set("OUTPUT", "a.json") && !options_need_profile(&options));
	ck_assert(set("OUTPUT", "a.json,a.html") && options_need_profile(&options));
}

START_TEST(reads_the_environment)
{
	ck_assert(read_variables((char *[]){ "HOME=/", "LEAKTRACE_DEPTH=8", "LEAKTRACE_EXIT_CODE=", "LEAKTRACE_RUN=/x",
					     "LEAKTRACE_FAILON=none", NULL }));
	ck_assert_uint_eq(options.depth, 8);
	ck_assert_uint_eq(options.exit_code, 23);
	ck_assert_str_eq(message, "leaktrace: LEAKTRACE_FAILON is not an option; did you mean LEAKTRACE_FAIL_ON?\n");
}

START_TEST(names_the_bad_variable)
{
	ck_assert(!read_variables((char *[]){ "LEAKTRACE_DEPTH=deep", NULL }));
	ck_assert_str_eq(message, "leaktrace: LEAKTRACE_DEPTH: 'deep' is not a whole number\n");
}

Suite *unit_suite(void)
{
	Suite *suite = suite_create("options");
	TCase *tests = tcase_create("options");

	tcase_add_checked_fixture(tests, reset, NULL);
	tcase_add_test(tests, defaults_are_as_documented);
	tcase_add_test(tests, every_option_has_help_and_a_valid_default);
	tcase_add_loop_test(tests, reads_sizes, 0, COUNT_OF(sizes));
	tcase_add_loop_test(tests, reads_booleans, 0, COUNT_OF(truths));
	tcase_add_loop_test(tests, refuses_bad_values, 0, COUNT_OF(refusals));
	tcase_add_test(tests, refuses_more_text_than_fits);
	tcase_add_test(tests, reads_ranges);
	tcase_add_test(tests, shows_what_fails_unless_told);
	tcase_add_test(tests, fixes_relative_paths);
	tcase_add_test(tests, steps_through_lists);
	tcase_add_test(tests, picks_formats_by_ending);
	tcase_add_test(tests, reads_the_environment);
	tcase_add_test(tests, names_the_bad_variable);
	suite_add_tcase(suite, tests);
	return suite;
}
