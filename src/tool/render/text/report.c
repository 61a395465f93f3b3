#include "tool/render/text/report.h"

#include "tool/render/shared/describe.h"
#include "tool/render/text/annotations.h"
#include "tool/render/text/findings.h"
#include "tool/render/text/losses.h"
#include "tool/render/text/maintenance.h"
#include "tool/render/text/memory.h"
#include "tool/render/text/processes.h"
#include "tool/render/text/resources.h"
#include "tool/render/text/usage.h"

enum { BRIEF_CONTEXTS = 8 };

static void print_title(struct page *page, const struct report *report)
{
	const struct process *process = report->input.command;
	g_autofree char *command = process ? describe_command(process) : NULL;

	if (command)
		page_line(page, STYLE_BOLD, "leaktrace: report on %s (pid %d)", command, process->pid);
}

static void print_total(struct page *page, const char *label, struct trace_amount amount, enum style style)
{
	page_line(page, amount.blocks ? style : STYLE_DIM, "  %-16s %14s bytes in %s", label, NUMBER(amount.bytes),
		  COUNT(amount.blocks, "block"));
}

static void print_allocator(struct page *page, const struct report *report)
{
	const struct trace_summary *summary = &report->summary;

	if (summary->allocator_resident && report->options->detail != DETAIL_SUMMARY)
		page_line(page, STYLE_PLAIN,
			  "  %-16s %s: %s in use, %s active, %s resident, %s retained, %.0f%% fragmentation",
			  "allocator", report->peak_process->allocator, SIZE(summary->allocator_in_use),
			  SIZE(summary->allocator_active), SIZE(summary->allocator_resident),
			  SIZE(summary->allocator_retained), 100 * describe_fragmentation(summary));
}

static void print_totals(struct page *page, const struct report *report)
{
	const struct trace_summary *summary = &report->summary;

	page_gap(page);
	page_line(page, STYLE_BOLD, "totals");
	if (!report->checked)
		page_line(page, STYLE_PLAIN, "  %-16s %s", "leaks", "not checked");
	for (int kind = 0; report->checked && kind < LEAK_KINDS; kind++)
		print_total(page, leak_kind_phrases[kind], report->totals.kinds[kind],
			    report->leaks_fail && report->options->fail_on & 1U << kind ? STYLE_BAD : STYLE_PLAIN);
	if (report->totals.suppressed.blocks)
		print_total(page, "suppressed", report->totals.suppressed, STYLE_PLAIN);
	if (report->known.blocks)
		print_total(page, "of these, known", report->known, STYLE_PLAIN);
	if (report->library_owned.blocks)
		print_total(page, "of these, libc's", report->library_owned, STYLE_PLAIN);
	text_resources_print_totals(page, report);
	page_line(page, STYLE_PLAIN, "  %-16s %s (%s), %s, peak %s in %s", "heap",
		  COUNT(summary->allocated.blocks, "allocation"), SIZE(summary->allocated.bytes),
		  COUNT(summary->freed.blocks, "free"), SIZE(summary->peak.bytes),
		  COUNT(summary->peak.blocks, "block"));
	print_allocator(page, report);
	if (summary->guarded || summary->unguarded)
		page_line(page, STYLE_PLAIN, "  %-16s %s guarded, %s unguarded", "guards",
			  COUNT(summary->guarded, "block"), NUMBER(summary->unguarded));
	if (summary->verified_stacks)
		page_line(page, STYLE_PLAIN, "  %-16s %s compared with libunwind's", "stacks",
			  NUMBER(summary->verified_stacks));
	if (report->sample)
		page_line(page, STYLE_PLAIN,
			  "  %-16s one stack per %s: totals are exact, figures by stack are estimates", "sampling",
			  SIZE(report->sample));
}

static void print_verdict(struct page *page, const struct report *report)
{
	static const enum style styles[] = { STYLE_GOOD, STYLE_BAD, STYLE_WARNING };
	bool is_plain = g_str_equal(report->headline.text, verdict_titles[report->verdict]);

	page_gap(page);
	text_losses_suggest(page, report);
	for (unsigned i = 0; i < report->notices->len; i++)
		page_line(page, STYLE_PLAIN, "leaktrace: note: %s", (char *)report->notices->pdata[i]);
	text_processes_print_unchecked(page, report);
	page_print(page, is_plain ? styles[report->verdict] : STYLE_WARNING, "leaktrace: %s", report->headline.text);
	page_line(page, STYLE_PLAIN, ": %s", report->reason);
}

/* For a killed process, the memory that it held is the only possible finding. */
static void print_live_profile(struct page *page, const struct report *report)
{
	const struct trace_summary *summary = &report->summary;
	bool brief = report->options->detail != DETAIL_ALL;

	print_title(page, report);
	if (report->options->detail != DETAIL_TOTALS)
		text_usage_print_largest(page, report->input.model,
					 (struct usage_style){ brief ? BRIEF_CONTEXTS : G_MAXUINT, brief });
	page_gap(page);
	page_line(page, STYLE_BOLD, "in use: %s in all; the peak was %s",
		  AMOUNT(amount_less(summary->allocated, summary->freed)), SIZE(summary->peak.bytes));
	page_gap(page);
}

static bool has_live_profile(const struct report *report)
{
	const GPtrArray *processes = report->input.model->processes;

	for (unsigned i = 0; i < processes->len; i++)
		if (process_is_gated(processes->pdata[i]) &&
		    ((struct process *)processes->pdata[i])->record.ending == ENDING_UNSCANNED)
			return true;
	return false;
}

static void print_report(struct page *page, const struct report *report)
{
	const struct options *options = report->options;
	g_autoptr(GPtrArray) causes = text_findings_causes(report);
	bool has_findings = causes->len || text_findings_has_errors(report) || text_resources_exist(report);
	bool in_full = has_findings || report->verdict == VERDICT_FAIL || options->detail == DETAIL_ALL;

	if (has_live_profile(report))
		print_live_profile(page, report);
	else if (in_full || report->crashes->len || text_annotations_exist(report))
		print_title(page, report);
	text_resources_print_crashes(page, report);
	if (options->detail != DETAIL_TOTALS)
		text_findings_print(page, report, causes);
	text_annotations_print(page, report);
	if (options->gen_suppressions && (has_findings || report->failing_crashes || report->failing_hangs))
		text_maintenance_print_entries(page, report, causes);
	text_maintenance_print(page, report);
	if (in_full && (report->gated + report->left_out > 1 || options->detail == DETAIL_ALL))
		text_processes_print(page, report);
	if (in_full && report->peak_process)
		print_totals(page, report);
	text_memory_print(page, report->input.model,
			  (struct usage_style){ options->detail == DETAIL_TOTALS ? 0 : G_MAXUINT,
						options->detail != DETAIL_ALL });
	print_verdict(page, report);
}

void render_text(FILE *out, const void *report)
{
	print_report(&(struct page){ .out = out }, report);
}

void render_coloured_text(FILE *out, const void *report)
{
	print_report(&(struct page){ .out = out, .colour = true }, report);
}
