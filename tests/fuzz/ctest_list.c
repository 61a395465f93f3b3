/* CTest's list of tests. The files that it names are not opened. */
#include "fuzz.h"

bool fuzz_one(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_autoptr(GPtrArray) tests = g_ptr_array_new_with_free_func(test_lists_free_test);
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);

	test_lists_parse_ctest(text, "/project/build", tests, files);
	for (unsigned i = 0; i < tests->len; i++) {
		const struct listed_test *test = tests->pdata[i];

		g_assert_true(test->name && test->directory && *test->command);
	}
	return tests->len;
}
