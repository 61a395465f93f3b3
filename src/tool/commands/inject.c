/* leaktrace inject: a run, and then one for each calling context, in which that call fails. */
#include "tool/base/message.h"
#include "tool/commands/commands.h"
#include "tool/commands/measures.h"
#include "tool/commands/run.h"
#include "tool/inject/search.h"
#include "tool/run/archive.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_JOBS = 256, LONGEST_SECONDS = 10000000 };

const struct flag inject_flags[] = {
	{ "calls", "KINDS", "Which calls fail: alloc, io, or both, which is the default." },
	{ "jobs", "N", "Runs at the same time. Unless set: one for each processor." },
	{ "limit", "N", "Fail at most this many calls. Distinct call sites come first." },
	{ "budget", "SECONDS", "Fail no further call after this time." },
	{ "timeout", "SECONDS", "A run that takes longer hangs. Unless set: five times the first run, plus 2 s." },
	{ "shard", "I/N", "Try only part I of N. leaktrace report merges the parts' saved traces." },
	{ FLAG_UPDATE_BASELINE, NULL, "Record this run's findings in the file that --baseline names." },
	{ NULL },
};

struct injector {
	const struct invocation *invocation;
	struct search_options options;
	struct survey *survey;
};

static bool parse_calls(const char *list, struct search_options *options, GError **error)
{
	g_auto(GStrv) words = g_strsplit(list ? list : "alloc,io", ",", -1);

	for (char **word = words; *word; word++) {
		g_strstrip(*word);
		if (g_ascii_strcasecmp(*word, "alloc") == 0)
			options->allocations = true;
		else if (g_ascii_strcasecmp(*word, "io") == 0)
			options->others = true;
		else if (**word)
			return message_fail(error, "--calls: '%.40s' is not one of alloc, io", *word);
	}
	return options->allocations || options->others || message_fail(error, "--calls needs alloc, io or both");
}

static bool parse_seconds(const struct invocation *invocation, const char *flag, int64_t *time, GError **error)
{
	const char *text = invocation_flag(invocation, flag);
	char *end = NULL;
	double seconds = text ? g_ascii_strtod(text, &end) : 0;

	if (text && (end[strspn(end, " s")] || !(seconds >= 0.001 && seconds <= LONGEST_SECONDS)))
		return message_fail(error, "--%s: '%.40s' is not a number of seconds from 0.001 to %d", flag, text,
				    LONGEST_SECONDS);
	*time = (int64_t)(seconds * G_TIME_SPAN_SECOND);
	return true;
}

static bool parse_shard(const char *text, struct search_options *options, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text ? text : "1/1", "/", 2);
	guint64 shard = 0, shards = 0;

	if (g_strv_length(parts) != 2 ||
	    !g_ascii_string_to_unsigned(g_strstrip(parts[1]), 10, 1, G_MAXINT, &shards, NULL) ||
	    !g_ascii_string_to_unsigned(g_strstrip(parts[0]), 10, 1, shards, &shard, NULL))
		return message_fail(error, "--shard: '%.40s' is not a part such as 2/4; the first is 1", text);
	options->shard = (unsigned)shard;
	options->shards = (unsigned)shards;
	return true;
}

static bool parse_options(const struct invocation *invocation, struct search_options *options, GError **error)
{
	options->jobs = MIN(g_get_num_processors(), MOST_JOBS);
	if (invocation->options.sample)
		return message_fail(error, "inject needs every stack, so it cannot be used with SAMPLE");
	if (invocation->options.inject)
		return message_fail(error, "inject chooses the calls itself; to fail one, use leaktrace run --inject");
	return parse_calls(invocation_flag(invocation, "calls"), options, error) &&
	       measures_parse_count(invocation, "jobs", &options->jobs, error) &&
	       (options->jobs <= MOST_JOBS || message_fail(error, "--jobs: at most %d can run at once", MOST_JOBS)) &&
	       measures_parse_count(invocation, "limit", &options->limit, error) &&
	       parse_seconds(invocation, "budget", &options->budget, error) &&
	       parse_seconds(invocation, "timeout", &options->timeout, error) &&
	       parse_shard(invocation_flag(invocation, "shard"), options, error);
}

static bool keep(struct pipeline *pipeline, const char *archive, const GByteArray *trace, GError **error)
{
	FILE *stream = fmemopen(trace->data, trace->len, "r");
	bool is_kept = pipeline_add_stream(pipeline, stream, "a finding", error);

	fclose(stream);
	return is_kept && (!archive || archive_keep_placeholder(archive, 0, trace, error));
}

static bool go_on(void *data, struct pipeline *pipeline, const struct trial_setup *setup, GError **error)
{
	struct injector *injector = data;
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
	const struct report *report = pipeline_report(pipeline);
	bool goes_well = report->verdict == VERDICT_UNCHECKED ||
			 search_run(injector->survey, &injector->options, report, setup, traces, error);

	for (unsigned i = 0; i < traces->len; i++)
		goes_well &=
			keep(pipeline, injector->invocation->options.dir, traces->pdata[i], goes_well ? error : NULL);
	return goes_well;
}

int command_inject(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *no_call = g_strdup_printf("%" PRIx64, (uint64_t)KEY_OF_NO_CALL);
	struct injector injector = { invocation };

	if (!parse_options(invocation, &injector.options, &error))
		return message_refuse(error);
	injector.survey = survey_new();
	g_setenv(OPTION_PREFIX "INJECT", no_call, true);

	/* Merged shards must not count the first run's leaks more than once. */
	struct run_follow_up follow_up = {
		PURPOSE_LIST_CALLS, { survey_observe, injector.survey }, go_on, &injector, injector.options.shard > 1
	};
	int status = run_with_follow_up(invocation, &follow_up);

	survey_free(injector.survey);
	return status;
}
