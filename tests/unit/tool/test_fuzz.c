/* Seeded damage to each kind of input: a reader either gives a result that can be used, or an error. */
#include "unit.h"

#include "tool/gate/suppressions.h"
#include "tool/model/tree.h"
#include "tool/render/formats.h"
#include "tool/trace/trace.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROUNDS = 3000, END_RECORD = sizeof(struct trace_record) + sizeof(uint64_t) };

static const char suppressions_sample[] = "# known\nleak:^list_*w$\nrace:main\n{\n one\n Memcheck:Leak\n"
					  " match-leak-kinds: definite,possible\n fun:malloc\n ...\n src:app.py:7\n}\n"
					  "{\n two\n Memcheck:Free\n obj:*\n fun:ag?in\n}\n";

static GByteArray *sample(const char *name)
{
	g_autofree char *path = g_build_filename(TEST_DATA, name, NULL);
	char *bytes = NULL;
	size_t size = 0;

	ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
	return g_byte_array_new_take((guint8 *)bytes, size);
}

static GByteArray *damaged(GRand *random, const GByteArray *original, bool keep_size)
{
	static const guint8 interesting[] = { 0,    1,    2,    3,   4,   5,   6,   8,   0x7f,
					      0x80, 0xff, '\n', '{', '}', ':', '*', '#', '=' };
	GByteArray *bytes = g_byte_array_append(g_byte_array_new(), original->data, original->len);

	for (int edits = g_rand_int_range(random, 1, 4); edits && bytes->len; edits--) {
		unsigned at = (unsigned)g_rand_int_range(random, 0, (int)bytes->len);
		unsigned length = (unsigned)g_rand_int_range(random, 1, 20);
		int how = g_rand_int_range(random, keep_size, 4);

		if (how == 0)
			g_byte_array_remove_range(bytes, at, MIN(length, bytes->len - at));
		else if (how == 1)
			bytes->data[at] = (guint8)g_rand_int(random);
		else
			bytes->data[keep_size ? at & ~3U : at] =
				interesting[g_rand_int_range(random, 0, COUNT_OF(interesting))];
	}
	return bytes;
}

/* Otherwise the checksum would stop nearly all damage from reaching the checks behind it. */
static void reseal(GByteArray *bytes)
{
	uint64_t checksum = trace_checksum(0, bytes->data, bytes->len - END_RECORD);

	memcpy(bytes->data + bytes->len - sizeof checksum, &checksum, sizeof checksum);
}

static struct trace *read_trace(const GByteArray *bytes, size_t size, GError **error)
{
	FILE *file = fmemopen(bytes->data, size, "r");
	struct trace *trace = trace_read(file, "fuzz", error);

	fclose(file);
	return trace;
}

static void render_everything(const struct report *report)
{
	output_writer *const others[] = { render_valgrind_log, render_github_annotations, render_github_summary };
	FILE *out = fopen("/dev/null", "w");

	for (enum output_format format = 0; format < FORMAT_UNKNOWN; format++)
		if (formats_writer(format))
			formats_writer(format)(out, report);
	for (int i = 0; i < COUNT_OF(others); i++)
		others[i](out, report);
	fclose(out);
	tree_free(tree_new(report->input.model, &(struct tree_request){ .measure = MEASURE_LIVE }));
}

/* Takes a trace all the way to the reports. Fails only if a file that `options` names is refused. */
static bool use(const struct trace *trace, const struct options *options, GError **error)
{
	struct model *model = model_new(options);
	struct suppressions *suppressions = suppressions_attach(model, error);
	struct report_input input = { .model = model, .fingerprints = fingerprints_new(model->contexts) };

	if (options->baseline)
		input.baseline = baseline_read(options->baseline, input.fingerprints, error);

	bool accepted = suppressions && (!options->baseline || input.baseline);

	if (accepted) {
		model_add_trace(model, trace);
		input.suppressions = suppressions_entries(suppressions);
		input.command = model->processes->pdata[0];

		struct report *report = report_new(&input);

		render_everything(report);
		report_free(report);
	}
	g_clear_pointer(&input.baseline, baseline_free);
	g_clear_pointer(&suppressions, suppressions_free);
	fingerprints_free(input.fingerprints);
	model_free(model);
	return accepted;
}

static struct options *thorough_options(void)
{
	static struct options options;

	options_init(&options);
	options.show = FINDING_ALL;
	options.gen_suppressions = true;
	return &options;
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

START_TEST(damaged_traces)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GByteArray) original = sample("version-1.trace");
	int accepted = 0;

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(GByteArray) bytes = damaged(random, original, true);
		g_autoptr(GError) error = NULL;

		if (memcmp(bytes->data, original->data, bytes->len) != 0)
			ck_assert_ptr_null(read_trace(bytes, bytes->len, NULL));
		reseal(bytes);

		struct trace *trace = read_trace(bytes, bytes->len, &error);

		ck_assert(!trace != !error);
		if (trace) {
			accepted += use(trace, thorough_options(), NULL);
			trace_free(trace);
		}
	}
	ck_assert(accepted > ROUNDS / 20 && accepted < ROUNDS);
}
END_TEST

static void fuzz_text_file(const GByteArray *original, struct options *options, const char **option)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	g_autoptr(GByteArray) trace_bytes = sample("version-1.trace");
	struct trace *trace = read_trace(trace_bytes, trace_bytes->len, NULL);
	int descriptor = memfd_create("fuzz", 0), accepted = 0;
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);

	*option = path;
	for (int round = 0; round < ROUNDS / 3; round++) {
		g_autoptr(GByteArray) bytes = damaged(random, original, false);
		g_autoptr(GError) error = NULL;

		ck_assert(ftruncate(descriptor, 0) == 0 &&
			  pwrite(descriptor, bytes->data, bytes->len, 0) == (ssize_t)bytes->len);
		if (use(trace, options, &error))
			accepted++;
		else
			ck_assert_msg(g_regex_match_simple("^[^:]+:[1-9][0-9]*: .", error->message, G_REGEX_RAW, 0),
				      "%s", error->message);
	}
	ck_assert(accepted > 0 && accepted < ROUNDS / 3);
	*option = NULL;
	close(descriptor);
	trace_free(trace);
}

START_TEST(damaged_suppressions)
{
	g_autoptr(GByteArray) original = g_byte_array_append(g_byte_array_new(), (const guint8 *)suppressions_sample,
							     sizeof suppressions_sample - 1);
	struct options *options = thorough_options();

	fuzz_text_file(original, options, &options->suppressions);
}
END_TEST

START_TEST(damaged_baselines)
{
	g_autoptr(GByteArray) original = sample("version-1.baseline");
	struct options *options = thorough_options();

	fuzz_text_file(original, options, &options->baseline);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("fuzz");
	TCase *tests = tcase_create("all");

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	tcase_set_timeout(tests, 100);
	tcase_add_test(tests, every_truncation_of_a_trace_is_refused);
	tcase_add_test(tests, damaged_traces);
	tcase_add_test(tests, damaged_suppressions);
	tcase_add_test(tests, damaged_baselines);
	suite_add_tcase(suite, tests);
	return suite;
}
