/* `leaktrace diff`: what grew between two traces, on standard output, and whether that is within a budget. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/commands/measures.h"
#include "tool/commands/pipeline.h"
#include "tool/render/json/usage.h"
#include "tool/render/shared/describe_usage.h"

const struct flag diff_flags[] = {
	{ "measure", "NAME",
	  "What to compare: live (the default), leaked, peak, allocated, allocations or short-lived; or the "
	  "descriptors, streams, mappings, threads or children that were left behind." },
	{ "max-growth", "SIZE|PERCENT%", "Fail if the total grew by more than this." },
	{ "limit", "COUNT", "How many contexts to list (default 10; all with --detail all)." },
	{ "json", NULL, "Print the answer as JSON." },
	{ NULL },
};

struct budget {
	bool is_set, is_percent;
	uint64_t amount;
	double percent;
};

struct settings {
	enum measure measure;
	struct usage_style style;
	struct budget amount, blocks;
	bool as_json;
};

static bool parse_growth(const char *given, struct budget *budget, GError **error)
{
	g_autofree char *text = g_strstrip(g_strdup(given));
	struct options scratch;
	char cause[256], *end = NULL;
	struct text cause_text = TEXT_OVER(cause);

	*budget = (struct budget){ .is_set = true, .is_percent = g_str_has_suffix(text, "%") };
	if (budget->is_percent) {
		budget->percent = g_ascii_strtod(text, &end);
		return (g_ascii_isdigit(*text) && g_str_equal(g_strchug(end), "%")) ||
		       message_fail(error, "--max-growth: '%.40s' is not a percentage such as 5%%", given);
	}
	options_init(&scratch);
	if (!*text || !options_set(&scratch, options_named("MAX_BYTES"), text, "/", &cause_text))
		return message_fail(error, "--max-growth: %s", *text ? cause : "it needs a size or a percentage");
	budget->amount = scratch.max_bytes;
	return true;
}

/* MAX_BYTES and MAX_BLOCKS are what is tolerated here too, if they were given. */
static bool parse_settings(const struct invocation *invocation, struct settings *settings, GError **error)
{
	const char *growth = invocation_flag(invocation, "max-growth");

	*settings = (struct settings){
		.measure = MEASURE_LIVE,
		.as_json = invocation_flag(invocation, "json") != NULL,
		.amount = { invocation_is_set(invocation, options_named("MAX_BYTES")), false,
			    invocation->options.max_bytes },
		.blocks = { invocation_is_set(invocation, options_named("MAX_BLOCKS")), false,
			    invocation->options.max_blocks },
	};
	if (invocation->operand_count > 2)
		return message_fail(error, "diff compares two traces or directories, and was given %u",
				    invocation->operand_count);
	if (!measures_parse(invocation, &settings->measure, error))
		return false;
	if (!measure_table[settings->measure].in_bytes && invocation_is_flagged(invocation, options_named("MAX_BYTES")))
		return message_fail(error, "--measure %s counts blocks, so it takes --max-blocks, not --max-bytes",
				    measure_table[settings->measure].name);
	settings->amount.is_set &= measure_table[settings->measure].in_bytes;
	return measures_parse_style(invocation, &settings->style, error) &&
	       (!growth || parse_growth(growth, &settings->amount, error));
}

static struct pipeline *load(const struct invocation *invocation, const char *path, const struct settings *settings,
			     GError **error)
{
	struct pipeline *pipeline = pipeline_new(invocation, error);
	bool gates = settings->amount.is_set || settings->blocks.is_set;

	if (pipeline && !(pipeline_add_path(pipeline, path, error) &&
			  measures_check(pipeline_model(pipeline), settings->measure, gates, error)))
		g_clear_pointer(&pipeline, pipeline_free);
	return pipeline;
}

/* Adds a clause if there is a budget. */
static bool is_within(const struct budget *budget, int64_t before, int64_t growth, const char *unit, GString *reason)
{
	double share = MIN((double)before * budget->percent / 100, (double)INT64_MAX);
	uint64_t allowed = budget->is_percent ? (uint64_t)MAX(share, 0) : budget->amount;
	bool within = growth <= 0 || (uint64_t)growth <= allowed;

	if (!budget->is_set)
		return true;
	g_string_append_printf(reason, "%s%s %s, %s the budget of %s", reason->len ? "; " : "",
			       DIFFERENCE(growth, false), wording_plural(unit).text, within ? "within" : "over",
			       COUNT(allowed, unit));
	if (budget->is_percent)
		g_string_append_printf(reason, " (%g%%)", budget->percent);
	return within;
}

static void print_growth(const struct growth *growth, const struct settings *settings)
{
	struct page page = page_for_standard_output();

	if (settings->as_json)
		json_values_write(stdout, json_usage_growth(growth, settings->measure, settings->style.limit));
	else
		text_usage_print_growth(&page, growth, settings->measure, settings->style);
}

static int compare(const struct model *older, const struct model *newer, const struct settings *settings)
{
	const struct options *options = newer->options;
	struct growth growth = growth_between(older, newer, settings->measure);
	const char *noun = measure_table[settings->measure].noun;
	g_autoptr(GString) reason = g_string_new(NULL);
	bool passes = is_within(&settings->amount, growth.total.before, change_amount(&growth.total),
				measure_table[settings->measure].in_bytes ? "byte" : noun, reason);

	passes &= is_within(&settings->blocks, 0, change_blocks(&growth.total), noun, reason);
	if (!passes || !options->quiet || settings->as_json)
		print_growth(&growth, settings);
	if (!passes || !options->quiet) {
		measures_print_notices(older);
		measures_print_notices(newer);
		if (reason->len)
			message_print("%s: %s", passes ? "PASS" : "FAIL", reason->str);
	}
	growth_clear(&growth);
	return passes ? 0 : (int)options->exit_code;
}

int command_diff(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct settings settings;

	if (!parse_settings(invocation, &settings, &error))
		return message_refuse(error);
	struct pipeline *older = load(invocation, invocation->operands[0], &settings, &error);
	struct pipeline *newer = older ? load(invocation, invocation->operands[1], &settings, &error) : NULL;
	int status = newer ? compare(pipeline_model(older), pipeline_model(newer), &settings) : message_refuse(error);

	g_clear_pointer(&older, pipeline_free);
	g_clear_pointer(&newer, pipeline_free);
	return status;
}
