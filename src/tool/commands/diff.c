/* `leaktrace diff`: what grew between two traces, on standard output, and whether that is within a budget. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/commands/answers.h"
#include "tool/commands/measures.h"
#include "tool/commands/pipeline.h"
#include "tool/render/html/growth.h"
#include "tool/render/json/memory.h"
#include "tool/render/json/usage.h"
#include "tool/render/text/memory.h"

const struct flag diff_flags[] = {
	{ "measure", "NAME",
	  "What to compare: live (the default), leaked, peak, allocated, allocations or short-lived; the resident "
	  "set of snapshots; or the descriptors, streams, mappings, threads or children that were left behind." },
	{ "max-growth", "SIZE|PERCENT%", "Fail if the total grew by more than this." },
	{ "limit", "COUNT", "How many contexts to list (default 10; all with --detail all)." },
	{ "json", NULL, "Print the answer as JSON." },
	{ NULL },
};

struct settings {
	enum measure measure;
	struct usage_style style;
	struct budget amount, blocks;
	bool as_json;
	bool gates_resident; /* the budget is for the resident set, and the contexts are the live heap's */
};

/* MAX_BYTES and MAX_BLOCKS are what is tolerated here too, if they were given. */
static bool parse_settings(const struct invocation *invocation, struct settings *settings, GError **error)
{
	*settings = (struct settings){
		.measure = MEASURE_LIVE,
		.as_json = invocation_flag(invocation, "json") != NULL,
		.gates_resident = g_strcmp0(invocation_flag(invocation, "measure"), "resident") == 0,
		.amount = { invocation_is_set(invocation, options_named("MAX_BYTES")), false,
			    invocation->options.max_bytes },
		.blocks = { invocation_is_set(invocation, options_named("MAX_BLOCKS")), false,
			    invocation->options.max_blocks },
	};
	if (invocation->operand_count > 2)
		return message_fail(error, "diff compares two traces or directories, and was given %u",
				    invocation->operand_count);
	if (!settings->gates_resident && !measures_parse(invocation, &settings->measure, error))
		return false;
	if (!measure_table[settings->measure].in_bytes && invocation_is_flagged(invocation, options_named("MAX_BYTES")))
		return message_fail(error, "--measure %s counts blocks, so it takes --max-blocks, not --max-bytes",
				    measure_table[settings->measure].name);
	settings->amount.is_set &= measure_table[settings->measure].in_bytes;
	return measures_parse_style(invocation, &settings->style, error) &&
	       answers_parse_budget(invocation, &settings->amount, error) &&
	       answers_write(invocation, NULL, NULL, NULL, error);
}

static struct pipeline *load(const struct invocation *invocation, const char *path, const struct settings *settings,
			     GError **error)
{
	struct pipeline *pipeline = pipeline_new(invocation, error);
	bool gates = settings->amount.is_set || settings->blocks.is_set;

	if (pipeline &&
	    !(pipeline_add_path(pipeline, path, error) &&
	      measures_check(pipeline_model(pipeline), settings->measure, gates, error) &&
	      (!settings->gates_resident || pipeline_model(pipeline)->profile->memory->is_known ||
	       message_fail(error, "%s does not hold the resident set; `leaktrace snapshot` saves it", path))))
		g_clear_pointer(&pipeline, pipeline_free);
	return pipeline;
}

struct comparison {
	struct diff_answer answer; /* first, for the writers */
	const struct settings *settings;
};

static void write_json(FILE *out, const void *data)
{
	const struct comparison *comparison = data;
	const struct diff_answer *answer = &comparison->answer;
	unsigned limit = comparison->settings->style.limit;
	json_t *document = json_usage_growth(answer->growth, answer->measure, limit);

	SET(document, "memory", json_memory_change(answer->older, answer->newer, limit));
	json_values_write(out, document);
}

static void write_text(FILE *out, const void *data)
{
	const struct comparison *comparison = data;
	const struct diff_answer *answer = &comparison->answer;
	struct page page = out == stdout ? page_for_standard_output() : (struct page){ .out = out };

	text_usage_print_growth(&page, answer->growth, answer->measure, comparison->settings->style);
	if (answer->measure == MEASURE_LIVE)
		text_memory_print_change(&page, answer->older, answer->newer, comparison->settings->style);
}

static bool is_within_budgets(const struct diff_answer *answer, const struct settings *settings, GString *reason)
{
	const struct measure_spec *measure = &measure_table[settings->measure];
	struct change total = answer->growth->total;

	if (settings->gates_resident) {
		total.before = (int64_t)memory_resident(&answer->older->profile->memory->figures);
		total.after = (int64_t)memory_resident(&answer->newer->profile->memory->figures);
	}
	bool passes = answers_are_within(&settings->amount, total.before, change_amount(&total),
					 measure->in_bytes ? "byte" : measure->noun, reason);

	return answers_are_within(&settings->blocks, 0, change_blocks(&total), measure->noun, reason) && passes;
}

static int compare(const struct invocation *invocation, const struct model *older, const struct model *newer,
		   const struct settings *settings)
{
	static const struct answer_writers writers = { render_html_diff, write_json, write_text };
	const struct options *options = newer->options;
	struct growth growth = growth_between(older, newer, settings->measure);
	struct comparison comparison = { { older, newer, &growth, settings->measure }, settings };
	g_autoptr(GString) reason = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	bool passes = is_within_budgets(&comparison.answer, settings, reason);

	comparison.answer.budget = (struct budget_verdict){ passes ? VERDICT_PASS : VERDICT_FAIL, reason->str };
	if (!passes || !options->quiet || settings->as_json)
		(settings->as_json ? write_json : write_text)(stdout, &comparison);
	answers_write(invocation, &writers, &comparison, newer->processes->pdata[0], &error);
	if (!passes || !options->quiet) {
		measures_print_notices(older);
		measures_print_notices(newer);
		if (reason->len)
			message_print("%s: %s", passes ? "PASS" : "FAIL", reason->str);
	}
	growth_clear(&growth);
	return error ? message_refuse(error) : passes ? 0 : (int)options->exit_code;
}

int command_diff(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct settings settings;

	if (!parse_settings(invocation, &settings, &error))
		return message_refuse(error);
	struct pipeline *older = load(invocation, invocation->operands[0], &settings, &error);
	struct pipeline *newer = older ? load(invocation, invocation->operands[1], &settings, &error) : NULL;
	int status = newer ? compare(invocation, pipeline_model(older), pipeline_model(newer), &settings)
			   : message_refuse(error);

	g_clear_pointer(&older, pipeline_free);
	g_clear_pointer(&newer, pipeline_free);
	return status;
}
