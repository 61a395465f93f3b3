#include "tool/gate/report.h"

#include "tool/base/table.h"
#include "tool/base/wording.h"
#include "tool/gate/coverage.h"
#include "tool/gate/steps.h"

const char *const verdict_names[VERDICTS] = { "pass", "fail", "unchecked" };

static void add_summary(struct trace_summary *sum, const struct trace_summary *summary)
{
	amount_add(&sum->allocated, summary->allocated);
	amount_add(&sum->freed, summary->freed);
	sum->allocator_in_use += summary->allocator_in_use;
	sum->allocator_active += summary->allocator_active;
	sum->allocator_resident += summary->allocator_resident;
	sum->allocator_retained += summary->allocator_retained;
	sum->guarded += summary->guarded;
	sum->unguarded += summary->unguarded;
	sum->shortened_stacks += summary->shortened_stacks;
	sum->verified_stacks += summary->verified_stacks;
}

static void add_totals(struct report *report, const struct process *process)
{
	for (int kind = 0; kind < LEAK_KINDS; kind++)
		amount_add(&report->totals.kinds[kind], process->totals.kinds[kind]);
	amount_add(&report->totals.suppressed, process->totals.suppressed);
	report->tracked |= process->record.flags & PROCESS_TRACKED;
}

static void add_process(struct report *report, const struct process *process)
{
	report->gated++;
	report->checked += process->state == PROCESS_CHECKED;
	add_summary(&report->summary, &process->summary);
	add_totals(report, process);
	report->sample = MAX(report->sample, process->record.sample);
	if (process->traced && (!report->peak_process || process->summary.peak.bytes > report->summary.peak.bytes)) {
		report->peak_process = process;
		report->summary.peak = process->summary.peak;
	}
	if (process->state == PROCESS_UNCHECKED && !report->unchecked_process)
		report->unchecked_process = process;
	if (process->state == PROCESS_FAULTED && !report->faulted_process)
		report->faulted_process = process;
	if ((process->state == PROCESS_KILLED || process->state == PROCESS_RUNNING) && !report->killed++)
		report->killed_process = process;
}

static void add_processes(struct report *report)
{
	const GPtrArray *processes = report->input.model->processes;

	for (unsigned i = 0; i < processes->len; i++) {
		if (process_is_gated(processes->pdata[i]))
			add_process(report, processes->pdata[i]);
		else
			report->left_out++;
	}
	for (unsigned i = 0; i < report->input.model->trials->len; i++)
		add_totals(report, report->input.model->trials->pdata[i]);
}

static struct suppression_use *use_of(struct report *report, GHashTable *uses, const struct suppression *entry)
{
	struct suppression_use *use = g_hash_table_lookup(uses, entry);

	if (!use) {
		use = g_new0(struct suppression_use, 1);
		use->entry = entry;
		g_hash_table_insert(uses, (void *)entry, use);
		g_ptr_array_add(report->used_suppressions, use);
	}
	return use;
}

static int by_bytes(const void *left, const void *right)
{
	return table_descending((*(struct suppression_use *const *)left)->amount.bytes,
				(*(struct suppression_use *const *)right)->amount.bytes);
}

static void tally_suppressions(struct report *report)
{
	const struct profile *profile = report->input.model->profile;
	g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < profile->retention_nodes->len; i++) {
		const struct retention_node *node = profile->retention_nodes->pdata[i];

		if (node->suppression)
			amount_add(&use_of(report, uses, node->suppression)->amount, node->amount);
	}
	for (unsigned i = 0; i < profile->errors->len; i++) {
		const struct heap_error *error = profile->errors->pdata[i];

		if (error->suppression) {
			use_of(report, uses, error->suppression)->errors += error->record.count;
			report->suppressed_errors += error->record.count;
		}
	}
	for (unsigned i = 0; i < profile->resources->crashes->len; i++) {
		const struct crash *crash = profile->resources->crashes->pdata[i];

		if (crash->suppression) {
			use_of(report, uses, crash->suppression)->errors++;
			report->suppressed_errors++;
		}
	}
	for (unsigned i = 0; i < profile->resources->list->len; i++) {
		const struct resource *resource = profile->resources->list->pdata[i];

		if (resource->suppression) {
			use_of(report, uses, resource->suppression)->resources++;
			report->suppressed_resources++;
		}
	}
	g_ptr_array_sort(report->used_suppressions, by_bytes);
}

static void copy_notices(struct report *report, const GPtrArray *notices)
{
	for (unsigned i = 0; i < notices->len; i++)
		g_ptr_array_add(report->notices, g_strdup(notices->pdata[i]));
}

static bool lacks_reachable_stacks(const struct report *report)
{
	const GPtrArray *processes = report->input.model->processes;

	for (unsigned i = 0; options_shown(report->options) & FINDING_REACHABLE && i < processes->len; i++) {
		const struct process *process = processes->pdata[i];

		if (process_is_gated(process) && process->totals.kinds[LEAK_REACHABLE].blocks &&
		    !(process->record.flags & PROCESS_REACHABLE))
			return true;
	}
	return false;
}

static void collect_notices(struct report *report)
{
	const struct model *model = report->input.model;
	GPtrArray *notices = report->notices;

	coverage_add_notices(report, notices);
	copy_notices(report, model->notices);
	if (model->suppressor.notices)
		copy_notices(report, model->suppressor.notices);
	copy_notices(report, symbols_notices(model->symbols));
	if (report->summary.unguarded)
		g_ptr_array_add(notices,
				g_strdup_printf("%s went unguarded because a limit was near; see GUARD_BUDGET, "
						"GUARD_SAMPLE and GUARD_SIZES",
						COUNT(report->summary.unguarded, "block")));
	if (report->summary.shortened_stacks)
		g_ptr_array_add(notices,
				g_strdup_printf("the stacks of %s were shortened because the context tree was full",
						COUNT(report->summary.shortened_stacks, "allocation")));
	if (report->sample && report->input.suppressions->len)
		g_ptr_array_add(notices,
				g_strdup("with SAMPLE, suppressions see only the direct caller of most blocks"));
	if (lacks_reachable_stacks(report))
		g_ptr_array_add(notices,
				g_strdup("reachable blocks were recorded without their stacks; run with --show all"));
}

static void free_leak(void *leak)
{
	g_ptr_array_unref(((struct leak *)leak)->parts);
	g_free(leak);
}

static void free_resource_finding(void *finding)
{
	g_ptr_array_unref(((struct resource_finding *)finding)->resources);
	g_free(finding);
}

struct report *report_new(const struct report_input *input)
{
	struct report *report = g_new(struct report, 1);

	*report = (struct report){ .input = *input,
				   .options = input->model->options,
				   .leaks = g_ptr_array_new(),
				   .errors = g_ptr_array_new_with_free_func(g_free),
				   .used_suppressions = g_ptr_array_new_with_free_func(g_free),
				   .objects = g_ptr_array_new_with_free_func(g_free),
				   .resources = g_ptr_array_new_with_free_func(free_resource_finding),
				   .crashes = g_ptr_array_new_with_free_func(g_free),
				   .fixed = g_ptr_array_new(),
				   .notices = g_ptr_array_new_with_free_func(g_free),
				   .all_leaks = g_ptr_array_new_with_free_func(free_leak) };
	add_processes(report);
	leaks_compare_with_baseline(report);
	leaks_count_uncertain(report);
	leaks_collect(report);
	faults_collect(report);
	objects_collect(report);
	resources_collect(report);
	tally_suppressions(report);
	tests_name(report);
	verdict_decide(report);
	collect_notices(report);
	advice_collect(report);
	return report;
}

void report_free(struct report *report)
{
	tests_free(report);
	g_free(report->reason);
	g_ptr_array_unref(report->leaks);
	g_ptr_array_unref(report->errors);
	g_ptr_array_unref(report->objects);
	g_ptr_array_unref(report->resources);
	g_ptr_array_unref(report->crashes);
	g_ptr_array_unref(report->used_suppressions);
	g_clear_pointer(&report->sites, baseline_free);
	g_ptr_array_unref(report->fixed);
	g_ptr_array_unref(report->notices);
	g_ptr_array_unref(report->all_leaks);
	g_free(report);
}

bool leak_is_accepted(const struct leak *leak)
{
	return leak->status == STATUS_KNOWN || leak->status == STATUS_LIBRARY_OWNED;
}

bool report_gates_leak(const struct report *report, const struct leak *leak)
{
	return report->options->fail_on & 1U << leak->kind && !leak_is_accepted(leak);
}

bool report_leak_fails(const struct report *report, const struct leak *leak)
{
	return report->leaks_fail && report_gates_leak(report, leak);
}

bool report_omits_leak(const struct report *report, const struct leak *leak)
{
	const struct options *options = report->options;

	return leak->kind == LEAK_POSSIBLE && options->detail != DETAIL_ALL && options->show == FINDING_AS_FAIL_ON &&
	       !(options->fail_on & FINDING_POSSIBLE) && stack_is_foreign(leak->stack);
}

bool report_error_fails(const struct report *report, const struct error_finding *finding)
{
	return finding->first->record.access == ACCESS_CLOSE ? report->closes_fail : report->errors_fail;
}

bool report_resource_fails(const struct report *report, const struct resource_finding *finding)
{
	return resources_are_gated(report, finding->first) && finding->status != STATUS_KNOWN;
}

bool report_crash_is_fatal(const struct report *report, const struct crash_finding *crash)
{
	return crash->injection ? crash->fails : !report->input.has_wait_status || report->input.wait_status;
}

struct baseline_coverage report_coverage(const struct report *report)
{
	bool is_complete = injection_search_is_complete(report->input.model);

	return (struct baseline_coverage){ report->options->fail_on,
					   is_complete ? options_fail_on_after_failure(report->options) : 0 };
}
