#include "fuzz.h"

static void render_everything(const struct report *report)
{
	output_writer *const others[] = { render_valgrind_log, render_github_annotations };
	FILE *out = fopen("/dev/null", "w");

	for (enum output_format format = 0; format < FORMAT_UNKNOWN; format++)
		if (formats_writer(format))
			formats_writer(format)(out, report);
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		others[i](out, report);
	render_github_summary(out, &(struct github_summary){ report });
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
	options.show = FINDING_ALL | FINDING_RESOURCES;
	options.gen_suppressions = true;
	options.output = "fuzz.html"; /* so that each process's profile is kept */
	options.max_peak = 1;
	return &options;
}

static struct trace *read_trace(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	FILE *file = fuzz_stream(data, size);
	struct trace *trace = trace_read(file, "fuzz", &error);

	fclose(file);
	g_assert_true(!trace != !error);
	return trace;
}

bool fuzz_report_on_trace(const uint8_t *data, size_t size)
{
	struct trace *trace = read_trace(data, size);

	if (!trace)
		return false;
	g_assert_true(use(trace, thorough_options(), NULL));
	trace_free(trace);
	return true;
}

bool fuzz_report_with_file(const char *option, const uint8_t *data, size_t size)
{
	static struct trace *trace;
	struct options *options = thorough_options();
	g_autoptr(GError) error = NULL;
	char complaint[256];
	struct text text = TEXT_OVER(complaint);

	if (!trace) {
		g_autoptr(GByteArray) sample = fuzz_sample("version-1.trace");

		trace = read_trace(sample->data, sample->len);
		g_assert_nonnull(trace);
	}
	g_assert_true(options_set(options, options_named(option), fuzz_file(data, size), "/", &text));
	if (use(trace, options, &error))
		return true;
	if (!g_regex_match_simple("^[^:]+:[1-9][0-9]*: .", error->message, G_REGEX_RAW, 0))
		g_error("a refusal names no file and line: %s", error->message);
	return false;
}
