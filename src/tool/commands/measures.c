#include "tool/commands/measures.h"

#include "common/attach_protocol.h"
#include "tool/base/message.h"

enum { BRIEF_LIMIT = 10 };

bool measures_parse(const struct invocation *invocation, enum measure *measure, GError **error)
{
	const char *name = invocation_flag(invocation, "measure");

	if (!name)
		return true;
	g_autofree char *word = g_strstrip(g_strdelimit(g_ascii_strdown(name, -1), "_", '-'));
	g_autoptr(GString) names = g_string_new(NULL);

	for (*measure = 0; *measure < MEASURES; ++*measure) {
		if (g_str_equal(word, measure_table[*measure].name))
			return true;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", measure_table[*measure].name);
	}
	return message_fail(error, "--measure: '%.40s' is not one of %s", name, names->str);
}

bool measures_parse_count(const struct invocation *invocation, const char *flag, unsigned *count, GError **error)
{
	g_autofree char *text = g_strdup(invocation_flag(invocation, flag));
	guint64 number = 0;

	if (!text)
		return true;
	if (!g_ascii_string_to_unsigned(g_strstrip(text), 10, 1, G_MAXINT, &number, NULL))
		return message_fail(error, "--%s: '%.40s' is not a whole number from 1 to %d", flag, text, G_MAXINT);
	*count = (unsigned)number;
	return true;
}

bool measures_parse_style(const struct invocation *invocation, struct usage_style *style, GError **error)
{
	static const unsigned limits[] = {
		[DETAIL_TOTALS] = 0, [DETAIL_SUMMARY] = BRIEF_LIMIT, [DETAIL_ALL] = G_MAXUINT
	};

	*style = (struct usage_style){ limits[invocation->options.detail], invocation->options.detail != DETAIL_ALL };
	return measures_parse_count(invocation, "limit", &style->limit, error);
}

static bool is_attached(const struct process *process)
{
	return g_strcmp0(process->reason, ATTACH_NO_VERDICT) == 0;
}

/*
 * A live profile and an attached process lack only the leak check. The counters of any other unchecked process may be
 * wrong or missing.
 */
static bool is_unreliable(const struct process *process)
{
	return process->state == PROCESS_UNCHECKED && process->record.ending != ENDING_UNSCANNED &&
	       !is_attached(process);
}

static bool has_measure(const struct process *process, enum measure measure)
{
	if (measure_finding(measure))
		return process->state == PROCESS_CHECKED && process->record.flags & measure_finding(measure);
	return measure == MEASURE_LEAKED ? process->state == PROCESS_CHECKED : process->record.flags & PROCESS_PROFILE;
}

static bool refuse_process(const struct process *process, enum measure measure, GError **error)
{
	g_autofree char *reason =
		is_unreliable(process) || is_attached(process) ? process_explain_state(process) : NULL;

	if (reason)
		return message_fail(error, "%s", reason);
	if (measure_finding(measure) && process->state == PROCESS_CHECKED)
		return message_fail(error, "%s (pid %d) did not track %s; record it with --show %s",
				    process_name(process), process->pid, measure_table[measure].name,
				    measure_table[measure].name);
	return message_fail(error, "the trace of %s (pid %d) holds %s", process_name(process), process->pid,
			    measure == MEASURE_LEAKED || measure_finding(measure)
				    ? "no leak check"
				    : "no profile; record it with --profile");
}

bool measures_check(const struct model *model, enum measure measure, bool gates, GError **error)
{
	const struct process *unreliable = NULL;
	bool sampled = false, any = false;

	for (unsigned i = 0; i < model->processes->len; i++) {
		const struct process *process = model->processes->pdata[i];

		if (!process_is_gated(process))
			continue;
		if (is_unreliable(process) ? gates : !has_measure(process, measure))
			return refuse_process(process, measure, error);
		unreliable = is_unreliable(process) ? process : unreliable;
		any |= has_measure(process, measure);
		sampled |= process->record.sample != 0;
	}
	if (!any && unreliable)
		return refuse_process(unreliable, measure, error);
	if (!any)
		return message_fail(error, model->processes->len ? "ONLY and SKIP leave out every process"
								 : "no process left a trace");
	g_autofree char *gap = unreliable ? process_explain_state(unreliable) : NULL;

	if (gap)
		message_print("note: these figures are incomplete: %s", gap);
	if (sampled && !measure_finding(measure))
		message_print("note: stacks were sampled, so these figures are estimates");
	return true;
}

void measures_print_notices(const struct model *model)
{
	const GPtrArray *notices = symbols_notices(model->symbols);

	fflush(stdout);
	for (unsigned i = 0; i < notices->len; i++)
		message_print("note: %s", (char *)notices->pdata[i]);
}
