/* Applies the gate to a report's totals, and builds the sentence that explains the verdict. */
#include "tool/gate/steps.h"

#include "tool/base/wording.h"
#include "tool/gate/coverage.h"

#include <sys/wait.h>

G_GNUC_PRINTF(2, 3) static void add_clause(GString *reason, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_string_append(reason, reason->len ? "; " : "");
	g_string_append_vprintf(reason, format, arguments);
	va_end(arguments);
}

/* "app", or "12 processes" */
static char *subject_of(const struct report *report)
{
	const GPtrArray *processes = report->input.model->processes;
	const struct process *last = NULL;
	unsigned count = 0;

	for (unsigned i = 0; i < processes->len; i++) {
		const struct process *process = processes->pdata[i];

		if (process_is_gated(process) &&
		    (process->state == PROCESS_CHECKED || process->state == PROCESS_FAULTED)) {
			last = process;
			count++;
		}
	}
	return g_strdup(count == 1 ? process_name(last) : COUNT(count, "process"));
}

/* "app, server and other programs", or `otherwise` if the set is empty. */
static char *name_processes(const struct process_set *seen_in, const char *otherwise)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (unsigned i = 0; i < seen_in->count; i++)
		if (!g_ptr_array_find_with_equal_func(names, process_name(seen_in->processes[i]), g_str_equal, NULL))
			g_ptr_array_add(names, (char *)process_name(seen_in->processes[i]));
	g_ptr_array_add(names, NULL);

	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);

	return g_strconcat(*list ? list : otherwise, seen_in->more_names ? " and other programs" : "", NULL);
}

static char *leaking_processes(const struct report *report, const char *otherwise)
{
	struct process_set seen_in = { 0 };

	for (unsigned i = 0; i < report->all_leaks->len; i++) {
		const struct leak *leak = report->all_leaks->pdata[i];

		if (report_gates_leak(report, leak))
			process_set_merge(&seen_in, &leak->seen_in);
	}
	return name_processes(&seen_in, otherwise);
}

static char *processes_with_errors(const struct report *report)
{
	struct process_set seen_in = { 0 };

	for (unsigned i = 0; i < report->errors->len; i++)
		process_set_merge(&seen_in, &((struct error_finding *)report->errors->pdata[i])->seen_in);
	return name_processes(&seen_in, "");
}

static void add_budget(const struct report *report, GString *reason)
{
	const struct options *options = report->options;
	bool bytes = options->max_bytes && (!report->leaks_fail || report->charged.bytes > options->max_bytes);
	bool blocks = options->max_blocks && (!report->leaks_fail || report->charged.blocks > options->max_blocks);

	if (bytes || blocks)
		g_string_append(reason, report->leaks_fail ? ", over the budget of " : ", within the budget of ");
	if (bytes)
		g_string_append_printf(reason, "%s (MAX_BYTES)%s", COUNT(options->max_bytes, "byte"),
				       blocks ? " and " : "");
	if (blocks)
		g_string_append_printf(reason, "%s (MAX_BLOCKS)", COUNT(options->max_blocks, "block"));
}

static void explain_leaks(const struct report *report, const char *subject, GString *reason)
{
	bool reachable = report->options->fail_on & FINDING_REACHABLE &&
			 report->totals.kinds[LEAK_REACHABLE].blocks > report->library_owned.blocks;
	g_autofree char *process_names = leaking_processes(report, subject);

	add_clause(reason, "%s in %s %s by %s%s", COUNT(report->charged.bytes, "byte"),
		   COUNT(report->charged.blocks, "block"), reachable ? "leaked or left reachable" : "leaked",
		   process_names, report->input.baseline ? " beyond the baseline" : "");
	add_budget(report, reason);
}

static void explain_objects(const struct report *report, const char *subject, GString *reason)
{
	const char *remark = report->objects_fail ? "" : ", which FAIL_ON leaves out";

	if (report->surviving_objects)
		add_clause(reason, "%s never destroyed%s%s%s", COUNT(report->surviving_objects, "object"),
			   subject ? " by " : "", subject ? subject : "", remark);
	if (report->unknown_objects)
		add_clause(reason, "%s destroyed%s%s%s", COUNT(report->unknown_objects, "unknown object"),
			   subject ? " by " : "", subject ? subject : "", remark);
}

/* Bad closes are no heap errors. */
static struct words count_errors(const struct report *report, uint64_t count)
{
	return wording_count(count,
			     report->tracked & FINDING_DESCRIPTORS && (report->bad_closes || report->suppressed_errors)
				     ? "error"
				     : "heap error");
}

static void explain_charged_resources(const struct report *report, const char *subject, GString *reason)
{
	struct process_set seen_in = { 0 };
	g_autoptr(GString) list = g_string_new(NULL);

	for (int kind = 0; kind < RESOURCE_KINDS; kind++)
		if (report->charged_resources[kind])
			g_string_append_printf(list, "%s%s", list->len ? ", " : "",
					       COUNT(report->charged_resources[kind], resource_kind_names[kind]));
	for (unsigned i = 0; i < report->resources->len; i++)
		if (report_resource_fails(report, report->resources->pdata[i]))
			process_set_merge(&seen_in, &((struct resource_finding *)report->resources->pdata[i])->seen_in);

	g_autofree char *process_names = name_processes(&seen_in, subject);

	add_clause(reason, "%s leaked by %s%s", list->str, process_names,
		   report->input.baseline ? " beyond the baseline" : "");
}

static void explain_tolerated_resources(const struct report *report, GString *reason)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (int kind = 0; kind < RESOURCE_KINDS; kind++)
		if (report->tolerated_resources[kind])
			g_string_append_printf(list, "%s%s", list->len ? ", " : "",
					       COUNT(report->tolerated_resources[kind], resource_kind_names[kind]));
	if (list->len)
		add_clause(reason, "%s leaked, which FAIL_ON leaves out", list->str);
	if (report->known_resources)
		add_clause(reason, "%s known from the baseline", COUNT(report->known_resources, "resource"));
	if (report->suppressed_resources)
		add_clause(reason, "%s suppressed", COUNT(report->suppressed_resources, "resource"));
}

static void explain_failures(const struct report *report, const char *subject, GString *reason)
{
	if (report->errors_fail || report->closes_fail) {
		const struct error_finding *first = report->errors->pdata[0];
		g_autofree char *process_names = processes_with_errors(report);

		add_clause(reason, "%s (%s%s) in %s", count_errors(report, report->error_count).text,
			   report->errors->len > 1 ? "first: " : "", error_kind_names[first->first->record.kind],
			   process_names);
	}
	if (report->leaks_fail)
		explain_leaks(report, subject, reason);
	if (report->objects_fail)
		explain_objects(report, subject, reason);
	if (report->resources_fail)
		explain_charged_resources(report, subject, reason);
	if (report->failing_crashes)
		add_clause(reason, "%s after a failed call", COUNT(report->failing_crashes, "crash"));
	if (report->failing_hangs)
		add_clause(reason, "%s after a failed call", COUNT(report->failing_hangs, "hang"));
	if (report->peak_fails)
		add_clause(reason, "the heap of %s peaked at %s, over the budget of %s (MAX_PEAK)",
			   process_name(report->peak_process), COUNT(report->summary.peak.bytes, "byte"),
			   COUNT(report->options->max_peak, "byte"));
}

static void explain_tolerated(const struct report *report, GString *reason)
{
	static const char *const adverbs[] = { "definitely", "indirectly", "possibly" };

	for (int kind = 0; kind < LEAK_REACHABLE; kind++)
		if (report->totals.kinds[kind].blocks && !(report->options->fail_on & 1U << kind))
			add_clause(reason, "%s %s lost, which FAIL_ON leaves out",
				   SIZE(report->totals.kinds[kind].bytes), adverbs[kind]);
	if (report->error_count)
		add_clause(reason, "%s, which FAIL_ON leaves out", count_errors(report, report->error_count).text);
	explain_objects(report, NULL, reason);
	explain_tolerated_resources(report, reason);
	if (report->known.blocks)
		add_clause(reason, "%s known from the baseline", COUNT(report->known.blocks, "block"));
	if (report->known_faults)
		add_clause(reason, "%s known from the baseline", COUNT(report->known_faults, "fault"));
	if (report->totals.suppressed.blocks)
		add_clause(reason, "%s suppressed", COUNT(report->totals.suppressed.blocks, "block"));
	if (report->suppressed_errors)
		add_clause(reason, "%s suppressed", count_errors(report, report->suppressed_errors).text);
	if (report->options->max_peak)
		add_clause(reason, "the peak is within %s (MAX_PEAK)", SIZE(report->options->max_peak));
}

static const char *pass_headline(const struct report *report)
{
	uint64_t lost = totals_lost(&report->totals).blocks;

	if (report->known.blocks || report->known_resources)
		return "no new leaks";
	for (int kind = 0; kind < RESOURCE_KINDS; kind++)
		lost += report->resource_totals[kind].blocks;
	return lost ? "nothing that fails the gate" : "no leaks";
}

static void explain_pass(const struct report *report, const char *subject, GString *reason)
{
	if (!report->checked) {
		add_clause(reason, "%s", coverage_explain_idle(report));
		return;
	}
	if (report->charged.blocks)
		explain_leaks(report, subject, reason);
	else
		add_clause(reason, "%s in %s (%s, peak %s, %s still reachable)", pass_headline(report), subject,
			   COUNT(report->summary.allocated.blocks, "allocation"), SIZE(report->summary.peak.bytes),
			   SIZE(report->totals.kinds[LEAK_REACHABLE].bytes));
	explain_tolerated(report, reason);
}

/* GoogleTest runs the statement of a death test in a child of the same program, and fails the test unless that dies. */
static bool is_death_test(const struct model *model, const struct crash *crash)
{
	const struct stack *stack = contexts_stack(model->contexts, crash->context);
	bool is_in_test = false;

	for (unsigned i = 0; stack && i < stack->count; i++)
		is_in_test |= g_strcmp0(stack->frames[i]->name, "testing::Test::Run") == 0;
	for (unsigned i = 0; is_in_test && i < model->processes->len; i++) {
		const struct process *other = model->processes->pdata[i];

		if (other->pid == crash->process->parent && strcmp(other->executable, crash->process->executable) == 0)
			return true;
	}
	return false;
}

/* The command's own end has a clause of its own. Returns whether any crash was no death test. */
static bool explain_crashes(const struct report *report, GString *reason)
{
	const GPtrArray *crashes = report->input.model->profile->resources->crashes;
	struct process_set seen_in = { 0 };
	unsigned death_tests = 0, others = 0;

	for (unsigned i = 0; i < crashes->len; i++) {
		const struct process *process = ((struct crash *)crashes->pdata[i])->process;

		if (process->injection && process->injection->functions)
			continue;
		if (is_death_test(report->input.model, crashes->pdata[i])) {
			death_tests++;
			continue;
		}
		others++;
		if (process != report->input.command || !report->input.has_wait_status)
			process_set_add(&seen_in, process);
	}
	g_autofree char *process_names = name_processes(&seen_in, "");

	if (seen_in.count)
		add_clause(reason, "%s crashed", process_names);
	if (death_tests)
		add_clause(reason, "%s ended by a signal", COUNT(death_tests, "death test"));
	return others;
}

static void explain_search(const struct model *model, GString *reason)
{
	const struct trace_search *search = &model->search;
	const struct {
		uint64_t count;
		const char *fate;
	} parts[] = { { search->gave_up, "gave up" },
		      { search->timed_out, "timed out" },
		      { search->not_reached, "not reached again" },
		      { search->not_repeated, "with a fault that did not repeat" } };
	bool has_parts = false;

	if (!model->search_command)
		return;
	add_clause(reason, "%s of %s tried", NUMBER(search->tried), COUNT(search->contexts, "call"));
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		if (parts[i].count)
			g_string_append_printf(reason, "%s%s %s", has_parts ? ", " : " (", NUMBER(parts[i].count),
					       parts[i].fate);
		has_parts |= parts[i].count != 0;
	}
	g_string_append(reason, has_parts ? ")" : "");
	if (search->flags & SEARCH_INTERRUPTED)
		g_string_append(reason, " before the search was interrupted");
}

static void explain_processes(const struct report *report, GString *reason)
{
	if (report->killed && report->checked && report->verdict != VERDICT_UNCHECKED)
		add_clause(reason, "%s killed or still running, and not checked (see FAIL_ON=killed)",
			   COUNT(report->killed, "gated process"));
	if (report->left_out && report->gated)
		add_clause(reason, "%s left out", COUNT(report->left_out, "other process"));
}

static void explain_status(const struct report *report, GString *reason)
{
	int status = report->input.wait_status;

	if (!report->input.has_wait_status)
		return;
	if (WIFSIGNALED(status))
		add_clause(reason, "the program died of signal %d (%s)", WTERMSIG(status),
			   g_strsignal(WTERMSIG(status)));
	else if (report->verdict == VERDICT_FAIL && report->input.sets_status && !report->options->exit_code)
		add_clause(reason, "the exit status stays the program's own, %d", WEXITSTATUS(status));
	else if (report->verdict != VERDICT_PASS || WEXITSTATUS(status))
		add_clause(reason, "the program's own exit status was %d", WEXITSTATUS(status));
}

/* Returns whether it is only the uncertain leaks that fail the gate. */
static bool apply_gate(struct report *report)
{
	const struct options *options = report->options;
	/* Valgrind's --track-fds only lists, unless FAIL_ON names the descriptors. */
	bool closes_count = !report->input.listing || options->fail_on & FINDING_DESCRIPTORS;
	struct gate_figures figures = { .excused = report->known,
					.peak_bytes = report->summary.peak.bytes,
					.has_errors = report->error_count > report->bad_closes,
					.has_bad_closes = report->bad_closes && closes_count,
					.has_objects = report->objects->len,
					.has_faulted = report->faulted_process };

	memcpy(figures.totals, report->totals.kinds, sizeof figures.totals);
	for (int kind = 0; kind < RESOURCE_KINDS; kind++)
		figures.resources |= report->charged_resources[kind] ? FINDING_OF_RESOURCE(kind) : 0;
	if (options->fail_on & FINDING_REACHABLE)
		amount_add(&figures.excused, report->library_owned);
	/* Only resources that are gated have been charged. */
	unsigned fail_on = options->fail_on | figures.resources;
	struct gate_result result = gate_decide(options, fail_on, &figures);

	report->verdict = report->failing_crashes || report->failing_hangs ? VERDICT_FAIL : result.verdict;
	report->charged = result.charged;
	report->leaks_fail = result.leaks_fail;
	report->errors_fail = result.errors_fail;
	report->objects_fail = result.objects_fail;
	report->closes_fail = result.closes_fail;
	report->resources_fail = result.resources_fail;
	report->peak_fails = result.peak_fails;
	amount_add(&figures.excused, report->uncertain);
	return gate_decide(options, fail_on, &figures).verdict != result.verdict;
}

void verdict_decide(struct report *report)
{
	bool is_uncertain = apply_gate(report);
	g_autofree char *subject = subject_of(report);
	g_autofree char *gap = coverage_explain_gap(report);
	GString *reason = g_string_new(gap);

	if (!gap && is_uncertain)
		g_string_append(reason, "the context tree was full, and the leaks' stacks are too short to tell "
					"whether they are suppressed or known");
	if (reason->len)
		report->verdict = VERDICT_UNCHECKED;
	if (report->verdict == VERDICT_PASS)
		explain_pass(report, subject, reason);
	else
		explain_failures(report, subject, reason);
	explain_search(report->input.model, reason);
	explain_processes(report, reason);
	bool has_crashed = explain_crashes(report, reason);

	explain_status(report, reason);
	report->headline = gate_headline(report->verdict, report->input.has_wait_status ? report->input.wait_status : 0,
					 has_crashed);
	report->reason = g_string_free(reason, false);
}
