/* The text report: findings, what to tidy up, processes, totals, and last of all the verdict. */
#include "tool/render/formats.h"

#include "tool/render/describe.h"
#include "tool/render/source.h"
#include "tool/render/text_annotations.h"
#include "tool/render/text_findings.h"
#include "tool/render/text_usage.h"

#include <string.h>

enum { BRIEF_LIST = 8 };

/* Prints at most BRIEF_LIST items of a list, unless DETAIL is "all". */
struct listing {
	struct page *page;
	const struct report *report;
	unsigned count;
};

static bool listing_admits(struct listing *listing)
{
	return ++listing->count <= BRIEF_LIST || listing->report->options->detail == DETAIL_ALL;
}

static void listing_end(const struct listing *listing)
{
	if (listing->count > BRIEF_LIST && listing->report->options->detail != DETAIL_ALL)
		page_line(listing->page, STYLE_DIM, "  ... and %s more (--detail all)",
			  NUMBER(listing->count - BRIEF_LIST));
}

static void print_title(struct page *page, const struct report *report)
{
	const struct process *process = report->evidence.command;
	g_autofree char *command = process ? describe_command(process) : NULL;

	if (command)
		page_line(page, STYLE_BOLD, "leaktrace: report on %s (pid %d)", command, process->pid);
}

static void print_generated(struct page *page, char *entry)
{
	fputs(entry, page->out);
	g_free(entry);
}

static void print_generated_suppressions(struct page *page, const struct report *report, const GPtrArray *causes)
{
	g_autoptr(GHashTable) printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	page_gap(page);
	page_line(page, STYLE_BOLD, "# Suppressions for the above");
	for (unsigned i = 0; i < report->faults->len; i++)
		print_generated(page, describe_fault_suppression(report, report->faults->pdata[i]));
	for (unsigned i = 0; i < causes->len; i++) {
		char *entry = describe_leak_suppression(report, causes->pdata[i]);

		if (!g_hash_table_contains(printed, entry))
			fputs(entry, page->out);
		g_hash_table_add(printed, entry);
	}
}

static void print_fixed(struct page *page, const struct report *report)
{
	struct listing listing = { page, report };

	page_gap(page);
	page_line(page, STYLE_GOOD, "fixed: %s of the baseline did not occur; --update-baseline shrinks the file",
		  COUNT(report->fixed->len, "leak"));
	for (unsigned i = 0; i < report->fixed->len; i++) {
		const struct baseline_entry *entry = report->fixed->pdata[i];

		if (listing_admits(&listing))
			page_line(page, STYLE_PLAIN, "  %s %s%s", entry->fingerprint->digits,
				  entry->fingerprint->functions,
				  entry->amount.blocks == BASELINE_ANY ? " (blocks=any: remove it by hand)" : "");
	}
	listing_end(&listing);
}

static void print_used_suppressions(struct page *page, const struct report *report)
{
	struct listing listing = { page, report };

	page_gap(page);
	page_line(page, STYLE_BOLD, "suppressions used");
	for (unsigned i = 0; i < report->used_suppressions->len; i++) {
		const struct suppression_use *use = report->used_suppressions->pdata[i];

		if (listing_admits(&listing))
			page_line(page, STYLE_PLAIN, "  %s:%u: %s: %s", source_short_path(use->entry->file),
				  use->entry->line, use->entry->name,
				  use->errors ? COUNT(use->errors, "heap error") : AMOUNT(use->amount));
	}
	listing_end(&listing);
}

static void print_unused_suppressions(struct page *page, const struct report *report)
{
	const GPtrArray *entries = report->evidence.suppressions;
	unsigned count = 0;

	for (unsigned i = 0; i < entries->len; i++) {
		const struct suppression *entry = entries->pdata[i];

		if (entry->used)
			continue;
		if (!count++) {
			page_gap(page);
			page_line(page, STYLE_BOLD, "unused suppressions");
		}
		page_line(page, STYLE_PLAIN, "  %s:%u: %s", source_short_path(entry->file), entry->line, entry->name);
	}
}

static bool has_lost_blocks(const struct report *report, const struct process *process)
{
	for (int kind = 0; kind < LEAK_KINDS; kind++)
		if (report->options->fail_on & 1U << kind && process->totals.kinds[kind].blocks)
			return true;
	return false;
}

static void add_witnesses(GHashTable *processes, const struct witnesses *witnesses)
{
	for (unsigned i = 0; i < witnesses->count; i++)
		g_hash_table_add(processes, (void *)witnesses->processes[i]);
}

/* A leak names only its first few processes. Where they, or leaks, are left out, any with lost blocks may fail.
 */
static GHashTable *failing_processes(const struct report *report)
{
	const GPtrArray *all = report->evidence.model->processes;
	GHashTable *processes = g_hash_table_new(NULL, NULL);
	bool some_unnamed = report->sample || report->options->show != FINDING_AS_FAIL_ON;

	for (unsigned i = 0; i < report->all_leaks->len; i++) {
		const struct leak *leak = report->all_leaks->pdata[i];

		if (report_leak_fails(report, leak)) {
			add_witnesses(processes, &leak->witnesses);
			some_unnamed |= leak->witnesses.more;
		}
	}
	for (unsigned i = 0; some_unnamed && i < all->len; i++)
		if (has_lost_blocks(report, all->pdata[i]))
			g_hash_table_add(processes, all->pdata[i]);
	for (unsigned i = 0; i < report->faults->len; i++)
		add_witnesses(processes, &((struct fault *)report->faults->pdata[i])->witnesses);
	return processes;
}

static void print_process(struct page *page, const struct process *process)
{
	g_autofree char *why = process_explain_gating(process);
	g_autofree char *command = describe_command(process);
	struct trace_amount lost = process->totals.kinds[LEAK_DEFINITE];

	amount_add(&lost, process->totals.kinds[LEAK_INDIRECT]);
	page_print(page, STYLE_PLAIN, "  pid %d, %s: ", process->pid, command);
	if (process->state == PROCESS_CHECKED)
		page_print(page, STYLE_PLAIN, "%s lost", lost.blocks ? AMOUNT(lost) : "nothing");
	else
		page_print(page, STYLE_PLAIN, "%s", process_state_name(process));
	page_line(page, STYLE_DIM, "; %s because %s", process_is_gated(process) ? "gated" : "left out", why);
}

/* Those that fail the gate and why they were gated; with DETAIL=all, every one. */
static void print_processes(struct page *page, const struct report *report)
{
	const GPtrArray *processes = report->evidence.model->processes;
	g_autoptr(GHashTable) failing = failing_processes(report);
	struct listing listing = { page, report };

	for (unsigned i = 0; i < processes->len; i++) {
		const struct process *process = processes->pdata[i];
		bool fails = report->verdict != VERDICT_PASS && process_is_gated(process) &&
			     g_hash_table_contains(failing, process);

		if (!fails && report->options->detail != DETAIL_ALL)
			continue;
		if (!listing.count) {
			page_gap(page);
			page_line(page, STYLE_BOLD, "processes: %s gated, %s left out", NUMBER(report->gated),
				  NUMBER(report->left_out));
		}
		if (listing_admits(&listing))
			print_process(page, process);
	}
	listing_end(&listing);
}

static void print_total(struct page *page, const char *label, struct trace_amount amount, enum style style)
{
	page_line(page, amount.blocks ? style : STYLE_DIM, "  %-16s %14s bytes in %s", label, NUMBER(amount.bytes),
		  COUNT(amount.blocks, "block"));
}

static void print_allocator(struct page *page, const struct report *report)
{
	const struct trace_summary *summary = &report->summary;

	if (summary->allocator_resident)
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
	if (report->reserve.blocks)
		print_total(page, "of these, libc's", report->reserve, STYLE_PLAIN);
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

/* The verdict line speaks for the first unchecked process itself. */
static void print_gaps_in_coverage(struct page *page, const struct report *report)
{
	const GPtrArray *processes = report->evidence.model->processes;
	struct listing listing = { page, report };

	for (unsigned i = 0; i < processes->len; i++) {
		const struct process *process = processes->pdata[i];
		const char *what =
			process->state == PROCESS_KILLED ? "it was killed" : "it still ran when the command ended";

		if (process->state == PROCESS_CHECKED || process->state == PROCESS_FAULTED ||
		    process == report->unchecked_process ||
		    (process == report->evidence.command && report->verdict == VERDICT_UNCHECKED && !process->reason))
			continue;
		if (listing_admits(&listing))
			page_line(page, STYLE_PLAIN, "leaktrace: %s (pid %d%s) was not checked: %s",
				  process_name(process), process->pid, process_is_gated(process) ? "" : ", not gated",
				  process->reason ? process->reason : what);
	}
	listing_end(&listing);
}

static void print_verdict(struct page *page, const struct report *report)
{
	static const enum style styles[] = { STYLE_GOOD, STYLE_BAD, STYLE_WARNING };
	g_autofree char *verdict = g_ascii_strup(verdict_names[report->verdict], -1);

	page_gap(page);
	for (unsigned i = 0; i < report->notices->len; i++)
		page_line(page, STYLE_PLAIN, "leaktrace: note: %s", (char *)report->notices->pdata[i]);
	print_gaps_in_coverage(page, report);
	page_print(page, styles[report->verdict], "leaktrace: %s", verdict);
	page_line(page, STYLE_PLAIN, ": %s", report->reason);
}

/* What a process that was killed held is the only finding that there can be of it. */
static void print_live_profile(struct page *page, const struct report *report)
{
	const struct trace_summary *summary = &report->summary;
	bool brief = report->options->detail != DETAIL_ALL;

	print_title(page, report);
	if (report->options->detail != DETAIL_TOTALS)
		text_usage_print_largest(page, report->evidence.model,
					 (struct usage_style){ brief ? BRIEF_LIST : G_MAXUINT, brief });
	page_gap(page);
	page_line(page, STYLE_BOLD, "in use: %s in all; the peak was %s",
		  AMOUNT(amount_less(summary->allocated, summary->freed)), SIZE(summary->peak.bytes));
	page_gap(page);
}

static bool has_live_profile(const struct report *report)
{
	const GPtrArray *processes = report->evidence.model->processes;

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
	bool has_findings = causes->len || text_findings_has_faults(report);
	bool in_full = has_findings || report->verdict == VERDICT_FAIL || options->detail == DETAIL_ALL;

	if (has_live_profile(report))
		print_live_profile(page, report);
	else if (in_full || text_annotations_exist(report))
		print_title(page, report);
	if (options->detail != DETAIL_TOTALS)
		text_findings_print(page, report, causes);
	text_annotations_print(page, report);
	if (options->gen_suppressions && has_findings)
		print_generated_suppressions(page, report, causes);
	if (report->fixed->len)
		print_fixed(page, report);
	if (report->used_suppressions->len && (options->detail == DETAIL_ALL || options->unused_suppressions))
		print_used_suppressions(page, report);
	if (options->unused_suppressions)
		print_unused_suppressions(page, report);
	if (in_full && (report->gated + report->left_out > 1 || options->detail == DETAIL_ALL))
		print_processes(page, report);
	if (in_full && report->peak_process)
		print_totals(page, report);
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
