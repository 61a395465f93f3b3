/* A trace that was cut or changed is refused. tests/fuzz tries the damage that the checksum would not show. */
#include "unit.h"

#include "tool/trace/trace.h"

#include <string.h>

static GByteArray *sample(const char *name)
{
	g_autofree char *path = g_build_filename(TEST_DATA, name, NULL);
	char *bytes = NULL;
	size_t size = 0;

	ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
	return g_byte_array_new_take((guint8 *)bytes, size);
}

static struct trace *read_trace(const GByteArray *bytes, size_t size, GError **error)
{
	FILE *file = fmemopen(bytes->data, size, "r");
	struct trace *trace = trace_read(file, "sample", error);

	fclose(file);
	return trace;
}

START_TEST(every_truncation_of_a_trace_is_refused)
{
	g_autoptr(GByteArray) bytes = sample("version-1.trace");

	for (size_t size = 1; size < bytes->len; size++) {
		g_autoptr(GError) error = NULL;

		ck_assert_ptr_null(read_trace(bytes, size, &error));
		ck_assert_ptr_nonnull(strstr(error->message, "truncated"));
	}
}
END_TEST

START_TEST(every_flipped_bit_of_a_trace_is_refused)
{
	g_autoptr(GByteArray) bytes = sample("version-1.trace");

	for (size_t bit = 0; bit < 8 * (size_t)bytes->len; bit++) {
		g_autoptr(GError) error = NULL;

		bytes->data[bit / 8] ^= 1 << bit % 8;
		if (read_trace(bytes, bytes->len, &error) || !error)
			ck_abort_msg("bit %zu of byte %zu may change", bit % 8, bit / 8);
		bytes->data[bit / 8] ^= 1 << bit % 8;
	}
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("damaged trace");
	TCase *tests = tcase_create("all");

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	tcase_set_timeout(tests, 100);
	tcase_add_test(tests, every_truncation_of_a_trace_is_refused);
	tcase_add_test(tests, every_flipped_bit_of_a_trace_is_refused);
	suite_add_tcase(suite, tests);
	return suite;
}
