/* The internal commands that serve API calls of a running program; see common/run_protocol.h. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/commands/pipeline.h"
#include "tool/render/shared/describe.h"
#include "tool/render/text/findings.h"
#include "tool/render/text/stack.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef bool api_handler(struct pipeline *pipeline, struct page *page, GError **error);

/* The program asked for this check, so the options that select processes and findings are overridden. */
static struct invocation *as_asked(const struct invocation *invocation)
{
	struct invocation *asked = g_memdup2(invocation, sizeof *invocation);
	struct options *options = &asked->options;

	options->show = options->fail_on = CHECKED_KINDS(options->fail_on) | (options->fail_on & FINDING_RESOURCES);
	options->only = options->skip = options->output = NULL;
	/* `leaktrace run --update-baseline` may be about to record the first one. */
	if (options->baseline && access(options->baseline, F_OK) != 0)
		options->baseline = NULL;
	return asked;
}

static int handle_request(const struct invocation *invocation, api_handler *perform)
{
	g_autoptr(GError) error = NULL;
	struct page page = { .out = stderr, .colour = page_wants_colour(STDERR_FILENO) };
	g_autofree struct invocation *asked = as_asked(invocation);
	struct pipeline *pipeline = pipeline_new(asked, &error);

	if (pipeline && pipeline_add_path(pipeline, "-", &error))
		perform(pipeline, &page, &error);
	g_clear_pointer(&pipeline, pipeline_free);
	return error ? message_refuse(error) : 0;
}

static uint64_t charged_resources(const struct report *report)
{
	uint64_t count = 0;

	for (int kind = 0; kind < RESOURCE_KINDS; kind++)
		count += report->charged_resources[kind];
	return count;
}

static bool answer(const struct report *report, GError **error)
{
	struct check_answer answer = { report->charged.blocks, charged_resources(report), report->leaks_fail,
				       .suppressed = report->totals.suppressed };

	memcpy(answer.totals, report->totals.kinds, sizeof answer.totals);
	for (unsigned i = 0; i < report->leaks->len; i++)
		answer.records += ((struct leak *)report->leaks->pdata[i])->kind != LEAK_INDIRECT;
	if (report->verdict == VERDICT_UNCHECKED)
		return message_fail(error, "%s", report->reason);
	return pwrite(STDIN_FILENO, &answer, sizeof answer, 0) == sizeof answer ||
	       message_fail(error, "cannot answer the program: %s", g_strerror(errno));
}

static bool count_leaks(struct pipeline *pipeline, struct page *page G_GNUC_UNUSED, GError **error)
{
	return answer(pipeline_report(pipeline), error);
}

static bool print_leaks(struct pipeline *pipeline, struct page *page, GError **error)
{
	const struct report *report = pipeline_report(pipeline);
	const struct process *process = report->input.command;
	g_autoptr(GPtrArray) causes = text_findings_causes(report);

	if (report->charged.blocks || charged_resources(report)) {
		page_line(page, STYLE_BOLD, "leaktrace: %s (pid %d) asked for a leak check", process_name(process),
			  process->pid);
		if (report->options->detail != DETAIL_TOTALS)
			text_findings_print(page, report, causes);
	}
	if (report->charged.blocks)
		page_line(page, STYLE_BAD, "leaktrace: %s lost", AMOUNT(report->charged));
	if (charged_resources(report))
		page_line(page, STYLE_BAD, "leaktrace: %s leaked", COUNT(charged_resources(report), "resource"));
	return answer(report, error);
}

static bool print_captioned_stacks(struct pipeline *pipeline, struct page *page, GError **error G_GNUC_UNUSED)
{
	const struct model *model = pipeline_model(pipeline);
	const GArray *captioned_stacks = model->profile->annotations->captioned_stacks;

	for (unsigned i = 0; i < captioned_stacks->len; i++) {
		const struct captioned_stack *captioned = &g_array_index(captioned_stacks, struct captioned_stack, i);

		page_line(page, captioned->context ? STYLE_PLAIN : STYLE_BOLD, "%s", captioned->caption);
		if (captioned->context)
			text_stack_print(page, contexts_stack(model->contexts, captioned->context),
					 model->options->detail != DETAIL_ALL);
	}
	return true;
}

int command_check_for_api(const struct invocation *invocation)
{
	return handle_request(invocation, print_leaks);
}

int command_count_for_api(const struct invocation *invocation)
{
	return handle_request(invocation, count_leaks);
}

int command_describe_for_api(const struct invocation *invocation)
{
	return handle_request(invocation, print_captioned_stacks);
}
