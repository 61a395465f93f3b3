#include "tool/render/shared/describe_tests.h"

#include "tool/render/shared/describe.h"

enum { NAMED_TESTS = 3 };

char *describe_tests(const GArray *tests)
{
	if (!tests)
		return NULL;
	GString *text = g_string_new(tests->len > 1 ? "in tests " : "in test ");

	for (unsigned i = 0; i < MIN(tests->len, NAMED_TESTS); i++) {
		if (i)
			g_string_append(text, i + 1 < tests->len ? ", " : " and ");
		g_string_append(text, g_array_index(tests, struct test_share, i).name);
	}
	if (tests->len > NAMED_TESTS)
		g_string_append_printf(text, " and %s more", NUMBER(tests->len - NAMED_TESTS));
	return g_string_free(text, false);
}

char *describe_test_share(const struct test_share *test, struct trace_amount whole)
{
	if (test->amount.blocks == whole.blocks)
		return g_strdup("");
	return whole.bytes ? g_strdup_printf(" (%s)", AMOUNT(test->amount))
			   : g_strdup_printf(" (%s of them)", NUMBER(test->amount.blocks));
}
