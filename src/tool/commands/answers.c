#include "tool/commands/answers.h"

#include "tool/base/message.h"
#include "tool/commands/output_plan.h"
#include "tool/render/shared/describe_usage.h"

bool answers_parse_budget(const struct invocation *invocation, struct budget *budget, GError **error)
{
	const char *given = invocation_flag(invocation, "max-growth");

	if (!given)
		return true;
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

bool answers_are_within(const struct budget *budget, int64_t before, int64_t growth, const char *unit, GString *reason)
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

static output_writer *writer_for(const struct answer_writers *writers, unsigned format)
{
	return format == FORMAT_HTML ? writers->html : format == FORMAT_JSON ? writers->json : writers->text;
}

bool answers_write(const struct invocation *invocation, const struct answer_writers *writers, const void *answer,
		   const struct process *process, GError **error)
{
	if (!invocation_is_flagged(invocation, options_named("OUTPUT")))
		return true;
	struct output_plan *plan = output_plan_new(invocation);
	struct output output;
	bool written = writers || output_plan_check(invocation, error);

	if (process)
		output_plan_set_process(plan, process->pid, process->executable);
	for (size_t i = 0; written && output_rule_list(&plan->files, i, &output); i++) {
		if (output.format == FORMAT_EVENT_LOG)
			continue;
		g_autofree char *path = output_plan_path(plan, output, error);

		if (path && output.format != FORMAT_HTML && output.format != FORMAT_JSON &&
		    output.format != FORMAT_TEXT)
			written = message_fail(error, "cannot write %s: growth can be written as .html, .json or .txt",
					       path);
		else
			written = path && (!writers ||
					   output_file_write(path, writer_for(writers, output.format), answer, error));
	}
	output_plan_free(plan);
	return written;
}
