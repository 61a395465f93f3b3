#include "tool/render/text/processes.h"

#include "tool/render/shared/describe.h"
#include "tool/render/text/list.h"

static bool has_lost_blocks(const struct report *report, const struct process *process)
{
	for (int kind = 0; kind < LEAK_KINDS; kind++)
		if (report->options->fail_on & 1U << kind && process->totals.kinds[kind].blocks)
			return true;
	return false;
}

static void add_seen_in(GHashTable *processes, const struct process_set *seen_in)
{
	for (unsigned i = 0; i < seen_in->count; i++)
		g_hash_table_add(processes, (void *)seen_in->processes[i]);
}

/*
 * A leak names only its first few processes. If some processes or leaks are not named, any process with lost blocks may
 * be failing.
 */
static GHashTable *failing_processes(const struct report *report)
{
	const GPtrArray *all = report->input.model->processes;
	GHashTable *processes = g_hash_table_new(NULL, NULL);
	bool some_unnamed = report->sample || report->options->show != FINDING_AS_FAIL_ON;

	for (unsigned i = 0; i < report->all_leaks->len; i++) {
		const struct leak *leak = report->all_leaks->pdata[i];

		if (report_leak_fails(report, leak)) {
			add_seen_in(processes, &leak->seen_in);
			some_unnamed |= leak->seen_in.more;
		}
	}
	for (unsigned i = 0; some_unnamed && i < all->len; i++)
		if (has_lost_blocks(report, all->pdata[i]))
			g_hash_table_add(processes, all->pdata[i]);
	for (unsigned i = 0; i < report->errors->len; i++)
		add_seen_in(processes, &((struct error_finding *)report->errors->pdata[i])->seen_in);
	for (unsigned i = 0; i < report->resources->len; i++)
		if (report_resource_fails(report, report->resources->pdata[i]))
			add_seen_in(processes, &((struct resource_finding *)report->resources->pdata[i])->seen_in);
	return processes;
}

static bool has_errors(const struct report *report, const struct process *process)
{
	for (unsigned i = 0; i < report->errors->len; i++)
		if (process_set_contains(&((struct error_finding *)report->errors->pdata[i])->seen_in, process))
			return true;
	return false;
}

static uint64_t resources_of(const struct report *report, const struct process *process)
{
	const GPtrArray *list = report->input.model->profile->resources->list;
	uint64_t count = 0;

	for (unsigned i = 0; i < list->len; i++)
		count += ((struct resource *)list->pdata[i])->process == process && resource_is_finding(list->pdata[i]);
	return count;
}

static void print_process(struct page *page, const struct report *report, const struct process *process)
{
	g_autofree char *why = process_explain_gating(process);
	g_autofree char *command = describe_command(process);
	struct trace_amount lost = totals_lost(&process->totals);
	uint64_t resources = resources_of(report, process);
	const char *errors = report->bad_closes ? "errors, " : "heap errors, ";

	page_print(page, STYLE_PLAIN, "  pid %d, %s: ", process->pid, command);
	if (resources)
		page_print(page, STYLE_PLAIN, "%s leaked, ", COUNT(resources, "resource"));
	if (process->state == PROCESS_CHECKED)
		page_print(page, STYLE_PLAIN, "%s%s lost", has_errors(report, process) ? errors : "",
			   lost.blocks ? AMOUNT(lost)
			   : resources ? "no block"
				       : "nothing");
	else
		page_print(page, STYLE_PLAIN, "%s", process_state_name(process));
	page_line(page, STYLE_DIM, "; %s because %s", process_is_gated(process) ? "gated" : "left out", why);
}

void text_processes_print(struct page *page, const struct report *report)
{
	const GPtrArray *processes = report->input.model->processes;
	g_autoptr(GHashTable) failing = failing_processes(report);
	struct text_list list = { page, report };

	for (unsigned i = 0; i < processes->len; i++) {
		const struct process *process = processes->pdata[i];
		bool fails = report->verdict != VERDICT_PASS && process_is_gated(process) &&
			     g_hash_table_contains(failing, process);

		if (!fails && report->options->detail != DETAIL_ALL)
			continue;
		if (!list.count) {
			page_gap(page);
			page_line(page, STYLE_BOLD, "processes: %s gated, %s left out", NUMBER(report->gated),
				  NUMBER(report->left_out));
		}
		if (text_list_add(&list))
			print_process(page, report, process);
	}
	text_list_end(&list);
}

static bool is_mentioned_elsewhere(const struct report *report, const struct process *process)
{
	if (process->state == PROCESS_FAULTED)
		return process_is_gated(process);
	return process == report->unchecked_process ||
	       (process == report->input.command && report->verdict == VERDICT_UNCHECKED && !process->reason);
}

void text_processes_print_unchecked(struct page *page, const struct report *report)
{
	static const char *const reasons[] = {
		[PROCESS_FAULTED] = "a guard fault ended it",
		[PROCESS_KILLED] = "it was killed",
		[PROCESS_RUNNING] = "it still ran when the command ended",
	};
	const GPtrArray *processes = report->input.model->processes;
	struct text_list list = { page, report };

	for (unsigned i = 0; i < processes->len; i++) {
		const struct process *process = processes->pdata[i];

		if (process->state != PROCESS_CHECKED && !is_mentioned_elsewhere(report, process) &&
		    text_list_add(&list))
			page_line(page, STYLE_PLAIN, "leaktrace: %s (pid %d%s) was not checked: %s",
				  process_name(process), process->pid, process_is_gated(process) ? "" : ", not gated",
				  process->reason ? process->reason : reasons[process->state]);
	}
	text_list_end(&list);
}
