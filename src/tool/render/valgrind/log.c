#include "tool/render/valgrind/log.h"

#include "tool/render/shared/describe.h"
#include "tool/render/shared/page.h"
#include "tool/render/valgrind/records.h"

#include <inttypes.h>

struct log {
	struct page page;
	const struct report *report;
};

G_GNUC_PRINTF(2, 3) static void say(struct log *log, const char *format, ...)
{
	const struct process *command = log->report->input.command;
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	page_line(&log->page, STYLE_PLAIN, "==%d== %s", command ? command->pid : 0, text);
}

static void say_nothing(struct log *log)
{
	say(log, "%s", "");
}

static void say_stack(struct log *log, const struct stack *stack)
{
	if (stack && stack->heap_function)
		say(log, "   at 0x0: %s (in libleaktrace.so)", stack->heap_function);
	for (unsigned i = 0; stack && i < stack->count; i++) {
		const struct frame *frame = stack->frames[i];
		g_autofree char *file = frame->file ? g_path_get_basename(frame->file) : NULL;
		g_autofree char *place =
			file && frame->line ? g_strdup_printf("%s:%u", file, frame->line)
					    : g_strconcat("in ", frame->module ? frame->module->path : "???", NULL);

		say(log, "   %s 0x%" PRIX64 ": %s (%s)", i || stack->heap_function ? "by" : "at", frame->offset,
		    frame->function ? frame->function : "???", place);
	}
}

static void say_record(struct log *log, const struct valgrind_record *record)
{
	say(log, "%s", record->what);
	say_stack(log, record->stack);
	for (size_t i = 0; i < G_N_ELEMENTS(record->details) && record->details[i].what; i++) {
		say(log, " %s", record->details[i].what);
		say_stack(log, record->details[i].stack);
	}
	say_nothing(log);
	if (log->report->options->gen_suppressions) {
		g_autofree char *entry = valgrind_suppression(log->report, record);

		fputs(entry, log->page.out);
	}
}

static void say_amount(struct log *log, const char *label, struct trace_amount amount)
{
	say(log, "%18s: %s bytes in %s blocks", label, NUMBER(amount.bytes), NUMBER(amount.blocks));
}

/* Valgrind makes the C library free its own blocks before it counts. */
static void say_summaries(struct log *log)
{
	const struct report *report = log->report;
	struct trace_amount freed = report->summary.freed;

	amount_add(&freed, report->library_owned);

	struct trace_amount live = amount_less(report->summary.allocated, freed);

	say(log, "HEAP SUMMARY:");
	say_amount(log, "in use at exit", live);
	say(log, "  total heap usage: %s allocs, %s frees, %s bytes allocated",
	    NUMBER(report->summary.allocated.blocks), NUMBER(freed.blocks), NUMBER(report->summary.allocated.bytes));
	say_nothing(log);
	if (!live.blocks)
		say(log, "All heap blocks were freed -- no leaks are possible");
	else
		say(log, "LEAK SUMMARY:");
	for (int kind = 0; live.blocks && kind < LEAK_KINDS; kind++)
		say_amount(log, leak_kind_phrases[kind],
			   amount_less(report->totals.kinds[kind],
				       kind == LEAK_REACHABLE ? report->library_owned : (struct trace_amount){ 0 }));
	if (live.blocks)
		say_amount(log, "suppressed", report->totals.suppressed);
	say_nothing(log);
}

static void say_error_summary(struct log *log, const GPtrArray *records)
{
	const struct report *report = log->report;
	uint64_t leaks = 0;

	for (unsigned i = report->errors->len; i < records->len; i++)
		leaks += report_leak_fails(report, ((struct valgrind_record *)records->pdata[i])->leak);
	/* A script that looks for "0 errors" must not find it when the cause of a failure is not listed. */
	leaks = MAX(leaks, report->verdict == VERDICT_FAIL && !report->error_count);
	say(log, "ERROR SUMMARY: %" PRIu64 " errors from %" PRIu64 " contexts (suppressed: %" PRIu64 " from %u)",
	    report->error_count + leaks, report->errors->len + leaks,
	    report->suppressed_errors + report->totals.suppressed.blocks, report->used_suppressions->len);
}

static void write_log(FILE *out, const struct report *report, bool quiet)
{
	struct log log = { { .out = out }, report };
	g_autoptr(GPtrArray) records = valgrind_records(report);
	const char *verdict = verdict_titles[report->verdict];

	if (!quiet && report->input.command) {
		g_autofree char *command = describe_command(report->input.command);

		say(&log, "leaktrace " LEAKTRACE_VERSION);
		say(&log, "Command: %s", command);
		say_nothing(&log);
	}
	for (unsigned i = 0; i < records->len; i++)
		say_record(&log, records->pdata[i]);
	/* No summary may read as clean when nothing is known. */
	if (!quiet && report->verdict != VERDICT_UNCHECKED) {
		say_summaries(&log);
		say_error_summary(&log, records);
	}
	if (quiet && report->verdict == VERDICT_PASS)
		return;
	for (unsigned i = 0; i < report->notices->len; i++)
		say(&log, "leaktrace: note: %s", (char *)report->notices->pdata[i]);
	say(&log, "leaktrace: %s: %s", verdict, report->reason);
}

void render_valgrind_log(FILE *out, const void *report)
{
	write_log(out, report, false);
}

void render_valgrind_quiet_log(FILE *out, const void *report)
{
	write_log(out, report, true);
}
