#include "runtime/engine/recoverable_check.h"

#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/check.h"
#include "runtime/engine/entry.h"
#include "runtime/os/system.h"
#include "runtime/os/write_guard.h"
#include "runtime/output/command.h"
#include "runtime/output/plain_report.h"
#include "runtime/record/labels.h"
#include <string.h>

struct recoverable_check {
	struct check_request request;
	struct check_answer answer;
	const char *obstacle;
};

/* Older blocks keep their retention nodes, empty, so that what a suppressed one holds is still suppressed with it. */
static void leave_out_older(struct findings *findings, uint64_t checkpoint)
{
	VECTOR_EACH (struct trace_retention_node, node, &findings->retention.list) {
		if (labels_of(node->site)->checkpoint >= checkpoint)
			continue;
		findings->summary.totals[node->kind].blocks -= node->amount.blocks;
		findings->summary.totals[node->kind].bytes -= node->amount.bytes;
		node->amount = node->estimate = (struct trace_amount){ 0 };
	}
}

static void leave_out_older_resources(struct findings *findings, struct check_request request)
{
	struct resource *kept = findings->resources.items;

	VECTOR_EACH (struct resource, resource, &findings->resources)
		if (!request.leaves_out_resources && resource->checkpoint >= request.since)
			*kept++ = *resource;
	findings->resources.count = (size_t)(kept - (struct resource *)findings->resources.items);
}

static struct check_answer count_lost(const struct findings *findings)
{
	struct gate_figures figures = findings_figures(findings);
	struct gate_result result = gate_decide(&settings, CHECKED_KINDS(settings.fail_on), &figures);

	struct check_answer answer = { result.charged.blocks, findings_count_resources(findings, settings.fail_on),
				       result.leaks_fail };

	memcpy(answer.totals, findings->summary.totals, sizeof answer.totals);
	VECTOR_EACH (struct trace_retention_node, node, &findings->retention.list)
		answer.records += node->amount.blocks && (node->kind == LEAK_DEFINITE || node->kind == LEAK_POSSIBLE);
	return answer;
}

static bool ask_command(const struct findings *findings, struct recoverable_check *check)
{
	int trace = command_open_trace();

	if (trace < 0)
		return false;
	bool answered = check_write(trace, findings) == 0 &&
			command_run_on_trace(check->request.is_silent ? "_count" : "_check", trace) &&
			SYSCALL(SYS_pread64, trace, &check->answer, sizeof check->answer, 0) == sizeof check->answer;

	system_close(trace);
	return answered;
}

/* Applies the suppressions and the baseline, and prints what remains. */
static void present(const struct findings *findings, struct recoverable_check *check)
{
	if (ask_command(findings, check))
		return;
	if (settings.suppressions || settings.baseline || findings->suppressions || findings->suppression_file_text ||
	    settings.through)
		check->obstacle = "suppressions and baselines need the leaktrace command, which could not be run";
	else if (!check->request.is_silent)
		plain_report_stacks(command_output(), findings);
}

static void judge(struct findings *findings, void *data)
{
	struct recoverable_check *check = data;

	check->obstacle = process_unchecked_reason();
	if (!check->obstacle && check->request.since && !labels_are_complete())
		check->obstacle = "blocks have outlived too many checkpoints to be told apart";
	if (check->obstacle)
		return;
	leave_out_older(findings, check->request.since);
	leave_out_older_resources(findings, check->request);
	check->answer = count_lost(findings);
	if (!check->answer.blocks && !check->answer.resources)
		return;
	struct write_guard guard = write_guard_begin();

	present(findings, check);
	write_guard_end(guard);
}

bool recoverable_check_run(struct check_request request, const struct snapshot *own, struct check_answer *answer)
{
	struct recoverable_check check = { request,
					   .obstacle =
						   "it was asked for from within malloc, a check or a vfork child" };
	char buffer[512];
	struct text line = TEXT_OVER(buffer);

	if (process_is_current() && ANNOTATIONS_ENTER()) {
		section_leave();
		check_run(&(struct findings){ .ending = ENDING_RUNNING, .retention.on_definite = request.on_definite },
			  own, judge, &check);
	}
	*answer = check.answer;
	if (!check.obstacle)
		return true;
	text_format(&line, "leaktrace: the leak check could not be made: %s", check.obstacle);
	command_print(&line);
	return false;
}
