/* Properties of baselines, on random ones. */
#include "unit.h"

#include "tool/base/output_file.h"
#include "tool/gate/baseline.h"

#include <glib/gstdio.h>

enum { SEEDS = 30, ENTRIES = 50 };

static const char *const names[] = { "main",     "a",           "Log::operator<", "{lambda}", "[libz.so]",
				     "blocks=3", "gr\xc3\xbcn", "operator new",   "lost",     "0123456789abcdef" };

static struct baseline *random_baseline(guint32 seed, struct fingerprints *fingerprints)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct baseline *baseline = baseline_new();

	for (int i = 0; i < ENTRIES; i++) {
		g_autoptr(GString) functions = g_string_new("f");

		for (int count = g_rand_int_range(random, 0, FINGERPRINT_FUNCTIONS); count; count--)
			g_string_append_printf(functions, FINGERPRINT_SEPARATOR "%s",
					       names[g_rand_int_range(random, 0, COUNT_OF(names))]);

		struct baseline_entry *entry =
			baseline_enter(baseline, fingerprints_of_functions(fingerprints, functions->str),
				       (enum baseline_class)g_rand_int_range(random, 0, BASELINE_CLASSES));

		entry->amount = (struct trace_amount){ (uint64_t)g_rand_int(random) + 1, g_rand_int(random) };
	}
	return baseline;
}

static struct baseline *saved_and_read(const struct baseline *baseline, struct fingerprints *fingerprints)
{
	g_autofree char *path = NULL;

	g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
	ck_assert(output_file_write(path, baseline_write, baseline, NULL));

	struct baseline *read = baseline_read(path, fingerprints, NULL);

	g_unlink(path);
	ck_assert_ptr_nonnull(read);
	return read;
}

START_TEST(a_saved_run_passes_and_one_more_block_anywhere_does_not)
{
	struct fingerprints *fingerprints = fingerprints_new(NULL);
	struct baseline *found = random_baseline((guint32)_i, fingerprints),
			*known = saved_and_read(found, fingerprints);

	baseline_compare(known, found);
	ck_assert_uint_eq(known->entries->len, found->entries->len);
	for (unsigned i = 0; i < found->entries->len; i++) {
		struct baseline_entry *entry = found->entries->pdata[i];

		ck_assert_ptr_eq(entry->match->fingerprint, entry->fingerprint);
		ck_assert_mem_eq(&entry->match->amount, &entry->amount, sizeof entry->amount);
		ck_assert_uint_eq(baseline_excess(entry).blocks, 0);
		entry->amount.blocks++;
		ck_assert_uint_eq(baseline_excess(entry).blocks, 1);
	}
	baseline_free(known);
	baseline_free(found);
	fingerprints_free(fingerprints);
}
END_TEST

static const struct {
	const char *known, *found;
	uint64_t bytes;
	bool matches;
} gaps[] = {
	{ "xmalloc < load < main", "xmalloc < main", 100, true },
	{ "load < main", "xmalloc < load < main", 100, true },
	{ "a < b < c < d < e < f < g < h", "a < c < d < e < f < g < h < i", 100, true },
	{ "xmalloc < load < main", "xmalloc < main", 101, false },
	{ "xmalloc < load < main", "xmalloc < save < main", 100, false },
	{ "xmalloc < load < main", "malloc < load < main", 100, false },
};

START_TEST(missing_functions_are_forgiven_only_at_the_same_size)
{
	struct fingerprints *fingerprints = fingerprints_new(NULL);
	struct baseline *known = baseline_new(), *found = baseline_new();
	struct baseline_entry *entry =
		baseline_enter(found, fingerprints_of_functions(fingerprints, gaps[_i].found), CLASS_LOST);

	entry->amount = (struct trace_amount){ 1, gaps[_i].bytes };
	baseline_enter(known, fingerprints_of_functions(fingerprints, gaps[_i].known), CLASS_LOST)->amount =
		(struct trace_amount){ 1, 100 };
	baseline_compare(known, found);
	ck_assert_int_eq(entry->match != NULL, gaps[_i].matches);
	baseline_free(known);
	baseline_free(found);
	fingerprints_free(fingerprints);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("baseline");
	TCase *tests = tcase_create("all");

	tcase_set_timeout(tests, 60);
	tcase_add_loop_test(tests, a_saved_run_passes_and_one_more_block_anywhere_does_not, 0, SEEDS);
	tcase_add_loop_test(tests, missing_functions_are_forgiven_only_at_the_same_size, 0, COUNT_OF(gaps));
	suite_add_tcase(suite, tests);
	return suite;
}
