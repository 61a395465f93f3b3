#include "tool/render/valgrind/log.h"

#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_resources.h"
#include "tool/render/shared/page.h"
#include "tool/render/valgrind/descriptors.h"

#include <inttypes.h>

struct log {
	struct page page;
	const struct report *report;
	const struct process *process; /* whose pid starts the lines, if not the command's */
};

G_GNUC_PRINTF(2, 3) static void say(struct log *log, const char *format, ...)
{
	const struct process *command = log->process ? log->process : log->report->input.command;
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
	static const char *const without_stack[OWNERS] = { "opened by a call that leaktrace does not see",
							   "inherited from parent", "kept by the C library" };

	say(log, "%s", record->what);
	say_stack(log, record->stack);
	if (record->resource && !record->stack)
		say(log, "   <%s>", without_stack[record->resource->record.owner]);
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

static void say_crash(struct log *log, const struct crash_finding *finding)
{
	const struct trace_crash *crash = &finding->first->record;

	log->process = finding->first->process;
	say(log, "Process terminating with default action of signal %d (%s)", crash->signal,
	    describe_signal(crash->signal).text);
	if (describe_crash_cause(crash))
		say(log, " %s at address 0x%" PRIX64, describe_crash_cause(crash), crash->address);
	say_stack(log, finding->stack);
	say_nothing(log);
	log->process = NULL;
}

static void say_heading(struct log *log, const GPtrArray *records)
{
	g_autofree char *heading = valgrind_descriptors_heading(log->report, log->process, records);

	say(log, "%s", heading);
}

/* Each process with a listed descriptor gets its heading; unless quiet, the command gets one in any case. */
static void say_resources(struct log *log, const GPtrArray *records, bool quiet)
{
	const struct process *command = log->report->input.command;
	bool command_needs_heading = !quiet && valgrind_descriptors_are_asked(log->report) && command &&
				     process_is_gated(command) && command->state == PROCESS_CHECKED;

	for (unsigned i = 0; i < records->len; i++) {
		const struct valgrind_record *record = records->pdata[i];

		if (!record->resource)
			continue;
		bool is_first = log->process != record->resource->process;

		log->process = record->resource->process;
		if (is_first && valgrind_descriptor(record) >= 0) {
			say_heading(log, records);
			command_needs_heading &= log->process != command;
		}
		say_record(log, record);
	}
	log->process = command;
	if (command_needs_heading) {
		say_heading(log, records);
		say_nothing(log);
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
	uint64_t leaks = 0, errors = 0;
	unsigned contexts = 0;

	for (unsigned i = 0; i < report->errors->len; i++) {
		const struct error_finding *finding = report->errors->pdata[i];

		if (finding->first->record.access != ACCESS_CLOSE || report->closes_fail) {
			errors += finding->count;
			contexts++;
		}
	}
	for (unsigned i = report->errors->len; i < records->len; i++)
		leaks += ((struct valgrind_record *)records->pdata[i])->fails;
	/* A script that looks for "0 errors" must not find it when the cause of a failure is not listed. */
	leaks = MAX(leaks, report->verdict == VERDICT_FAIL && !errors);
	say(log, "ERROR SUMMARY: %" PRIu64 " errors from %" PRIu64 " contexts (suppressed: %" PRIu64 " from %u)",
	    errors + leaks, contexts + leaks,
	    report->suppressed_errors + report->suppressed_resources + report->totals.suppressed.blocks,
	    report->used_suppressions->len);
}

static void write_log(FILE *out, const struct report *report, bool quiet)
{
	struct log log = { { .out = out }, report };
	g_autoptr(GPtrArray) records = valgrind_records(report);

	if (!quiet && report->input.command) {
		g_autofree char *command = describe_command(report->input.command);

		say(&log, "leaktrace " LEAKTRACE_VERSION);
		say(&log, "Command: %s", command);
		if (!report->summary.guarded)
			say(&log, "Reads and writes are not checked; --guard=overflow checks those of the heap");
		say_nothing(&log);
	}
	for (unsigned i = 0; i < report->errors->len; i++)
		say_record(&log, records->pdata[i]);
	for (unsigned i = 0; i < report->crashes->len; i++)
		say_crash(&log, report->crashes->pdata[i]);
	say_resources(&log, records, quiet);
	for (unsigned i = 0; i < records->len; i++)
		if (((struct valgrind_record *)records->pdata[i])->leak)
			say_record(&log, records->pdata[i]);
	/* No summary may read as clean when nothing is known. */
	if (!quiet && report->verdict != VERDICT_UNCHECKED) {
		say_summaries(&log);
		say_error_summary(&log, records);
	}
	if (quiet && report->verdict == VERDICT_PASS && !report->crashes->len)
		return;
	for (unsigned i = 0; i < report->notices->len; i++)
		say(&log, "leaktrace: note: %s", (char *)report->notices->pdata[i]);
	say(&log, "leaktrace: %s: %s", report->headline.text, report->reason);
}

void render_valgrind_log(FILE *out, const void *report)
{
	write_log(out, report, false);
}

void render_valgrind_quiet_log(FILE *out, const void *report)
{
	write_log(out, report, true);
}
