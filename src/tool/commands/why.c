/* `leaktrace why`: the paths that keep the reachable memory alive, on standard output. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/commands/measures.h"
#include "tool/commands/pipeline.h"
#include "tool/render/json/usage.h"
#include "tool/render/shared/describe.h"

const struct flag why_flags[] = {
	{ "limit", "COUNT", "How many allocation sites to list (default 10; all with --detail all)." },
	{ "json", NULL, "Print the answer as JSON." },
	{ NULL },
};

/* Also adds up what is lost, which no path leads to. */
static bool check_traces(const struct model *model, struct trace_amount *lost, GError **error)
{
	for (unsigned i = 0; i < model->processes->len; i++) {
		const struct process *process = model->processes->pdata[i];

		if (!process_is_gated(process))
			continue;
		if (process->record.ending == ENDING_UNSCANNED)
			return message_fail(
				error,
				"the live profile of %s (pid %d) holds no paths; `leaktrace snapshot` saves "
				"them while the process runs",
				process_name(process), process->pid);
		if (process->state == PROCESS_CHECKED && !(process->record.flags & PROCESS_REACHABLE))
			return message_fail(error, "the trace of %s (pid %d) holds no paths; record it with --profile",
					    process_name(process), process->pid);
		amount_add(lost, totals_lost(&process->totals));
	}
	return measures_check(model, MEASURE_LEAKED, false, error);
}

static void print_text(const struct retention *retention, struct usage_style style, struct trace_amount lost)
{
	struct page page = page_for_standard_output();

	text_usage_print_retention(&page, retention, style);
	page_gap(&page);
	if (lost.blocks)
		page_line(&page, STYLE_PLAIN, "lost, and so on no path: %s; `leaktrace report` lists them",
			  AMOUNT(lost));
}

static void print_json(const struct retention *retention, struct usage_style style, struct trace_amount lost)
{
	json_t *document =
		json_usage_retention(retention, (struct retention_limits){ G_MAXUINT, style.limit, G_MAXUINT });

	SET(document, "lost", json_values_amount(lost));
	json_values_write(stdout, document);
}

static void print_paths(const struct model *model, struct usage_style style, struct trace_amount lost, bool as_json)
{
	struct retention *retention = retention_new(model);

	(as_json ? print_json : print_text)(retention, style, lost);
	retention_free(retention);
	measures_print_notices(model);
}

int command_why(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct usage_style style;
	struct trace_amount lost = { 0 };
	struct pipeline *pipeline =
		measures_parse_style(invocation, &style, &error) ? pipeline_load(invocation, &error) : NULL;

	if (!pipeline)
		return message_refuse(error);
	if (check_traces(pipeline_model(pipeline), &lost, &error))
		print_paths(pipeline_model(pipeline), style, lost, invocation_flag(invocation, "json") != NULL);
	pipeline_free(pipeline);
	return error ? message_refuse(error) : 0;
}
