#include "tool/render/ci/github.h"

#include "tool/base/message.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_injection.h"
#include "tool/render/shared/describe_losses.h"
#include "tool/render/shared/describe_resources.h"
#include "tool/render/shared/describe_tests.h"
#include "tool/render/shared/source.h"
#include "tool/render/shared/xml.h"
#include "tool/render/text/findings.h"

#include <string.h>

/* GitHub shows ten error annotations for a step. */
enum { ANNOTATION_LIMIT = 10, SUMMARY_ITEM_LIMIT = 20, SUMMARY_TEXT_LIMIT = 8000 };

/*
 * It drops the whole summary of a step if that exceeds 1 MiB, and a step may run leaktrace thousands of times. Some
 * room is left for other programs, and passes stop early so that they cannot crowd out a failure.
 */
enum { SUMMARY_LIMIT = 960 << 10, PASSES_LIMIT = SUMMARY_LIMIT / 2 };

#define FULL_NOTE "\nleaktrace: further reports are only in the log, because a summary may not exceed 1 MiB.\n"
#define CUT_NOTE "Further findings are left out here; `--output` saves them all.\n"

/* One finding that fails the gate, or a crash. */
struct item {
	const char *title;
	char *message, *stacks;
	char *leads; /* where it was lost and its tests, each after a newline; they show even if the stacks are cut */
	const struct stack *stack;
	bool is_warning;
};

static void clear_item(void *data)
{
	struct item *item = data;

	g_free(item->message);
	g_free(item->stacks);
	g_free(item->leads);
}

static void add_item(GArray *items, const char *title, char *message, char *stacks, const struct stack *stack)
{
	struct item item = { title, message_printable(message), stacks, g_strdup(""), stack };

	g_array_append_val(items, item);
	g_free(message);
}

/* Adds to the last item. Takes `text`, which may be NULL. */
static void add_lead(GArray *items, char *text)
{
	struct item *item = &g_array_index(items, struct item, items->len - 1);

	if (!text)
		return;
	g_autofree char *before = item->leads;
	g_autofree char *printable = message_printable(text);

	item->leads = g_strconcat(before, "\n", printable, NULL);
	g_free(text);
}

/* Leaks with the same marked line, that were lost in the same way, are likely to be one fault. */
static char *fault_of(const struct leak *leak)
{
	const struct loss *loss = describe_main_loss(leak);
	g_autofree char *origin = describe_origin(leak->stack);

	return g_strconcat(origin, "\n", loss ? loss->text : "", NULL);
}

/* The first failing leak of each fault comes before any second, so that one cannot fill the list. */
static GPtrArray *failing_leaks(const struct report *report)
{
	g_autoptr(GPtrArray) causes = text_findings_causes(report);
	g_autoptr(GHashTable) faults = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GPtrArray *firsts = g_ptr_array_new(), *repeats = g_ptr_array_new();

	for (unsigned i = 0; i < causes->len; i++) {
		struct leak *leak = causes->pdata[i];

		if (report_leak_fails(report, leak))
			g_ptr_array_add(g_hash_table_add(faults, fault_of(leak)) ? firsts : repeats, leak);
	}
	g_ptr_array_extend_and_steal(firsts, repeats);
	return firsts;
}

static GArray *failing_items(const struct report *report, unsigned limit)
{
	GArray *items = g_array_new(false, false, sizeof(struct item));
	g_autoptr(GPtrArray) leaks = failing_leaks(report);

	g_array_set_clear_func(items, clear_item);
	for (unsigned i = 0; i < report->crashes->len && items->len < limit; i++) {
		const struct crash_finding *crash = report->crashes->pdata[i];

		add_item(items, describe_crash_title(crash), describe_crash(crash), describe_stack(crash->stack),
			 crash->stack);
		add_lead(items, describe_injection(report, crash->injection));
		add_lead(items, describe_tests(crash->tests));
		g_array_index(items, struct item, i).is_warning = !report_crash_is_fatal(report, crash);
	}
	for (unsigned i = 0; i < report->errors->len && items->len < limit; i++) {
		const struct error_finding *finding = report->errors->pdata[i];

		if (!report_error_fails(report, finding))
			continue;
		add_item(items, error_kind_names[finding->first->record.kind], describe_error(finding),
			 describe_error_stacks(finding), describe_error_stack(finding));
		add_lead(items, describe_injection(report, finding->first->injection));
		add_lead(items, describe_tests(finding->tests));
	}
	for (unsigned i = 0; i < leaks->len && items->len < limit; i++) {
		const struct leak *leak = leaks->pdata[i];
		const struct loss *loss = describe_main_loss(leak);

		add_item(items, leak_kind_phrases[leak->kind], describe_leak(leak), describe_leak_stacks(leak),
			 leak->stack);
		add_lead(items, loss ? g_strdup(loss->text) : NULL);
		add_lead(items, describe_injection(report, leak->injection));
		add_lead(items, describe_tests(leak->tests));
	}
	for (unsigned i = 0; report->objects_fail && i < report->objects->len && items->len < limit; i++) {
		const struct object_finding *objects = report->objects->pdata[i];

		add_item(items, "objects", describe_objects(objects), describe_stack(objects->stack), objects->stack);
	}
	for (unsigned i = 0; i < report->resources->len && items->len < limit; i++) {
		const struct resource_finding *finding = report->resources->pdata[i];

		if (!report_resource_fails(report, finding))
			continue;
		add_item(items, resource_kind_names[finding->kind], describe_resource(finding),
			 describe_stack(finding->stack), finding->stack);
		add_lead(items, describe_injection(report, finding->first->process->injection));
		add_lead(items, describe_tests(finding->tests));
	}
	return items;
}

/* `special` are the characters that would end this part of a workflow command. */
static void write_escaped(FILE *out, const char *text, const char *special)
{
	for (const char *at = text; *at; at++) {
		if (*at == '%' || (unsigned char)*at < ' ' || strchr(special, *at))
			fprintf(out, "%%%02X", (unsigned char)*at);
		else
			fputc(*at, out);
	}
}

static void annotate(FILE *out, const char *root, const struct item *item)
{
	const struct frame *frame = item->stack ? source_repository_frame(root, item->stack) : NULL;
	g_autofree char *text = g_strconcat(item->message, item->leads, "\n", item->stacks, NULL);

	fputs(item->is_warning ? "::warning " : "::error ", out);
	if (frame) {
		fputs("file=", out);
		write_escaped(out, source_in_repository(root, frame), ":,");
		fprintf(out, ",line=%u,", MAX(frame->line, 1));
	}
	fprintf(out, "title=leaktrace%%3A %s::", item->title);
	write_escaped(out, g_strchomp(text), "");
	fputc('\n', out);
}

void render_github_annotations(FILE *out, const void *data)
{
	const struct report *report = data;
	g_autofree char *root = source_root(report->options);
	g_autoptr(GArray) items = failing_items(report, ANNOTATION_LIMIT);

	if (report->verdict == VERDICT_UNCHECKED ||
	    (report->verdict == VERDICT_FAIL && (items->len <= report->crashes->len || report->peak_fails))) {
		g_array_set_size(items, MIN(items->len, ANNOTATION_LIMIT - 1));
		add_item(items, verdict_names[report->verdict], g_strdup(report->reason), g_strdup(""), NULL);
	}
	for (unsigned i = 0; i < items->len; i++)
		annotate(out, root, &g_array_index(items, struct item, i));
}

static char *summary_text(const char *text)
{
	g_autofree char *start = g_strndup(text, SUMMARY_TEXT_LIMIT);
	g_autofree char *escaped = xml_escape(start);

	return g_strconcat(escaped, text[strlen(start)] ? "..." : "", NULL);
}

/* Markdown is not interpreted within a block of HTML, and these blocks have no blank line that would end them. */
static void summarise(GString *text, const struct item *item)
{
	g_autofree char *message = summary_text(item->message);
	g_autofree char *stacks = summary_text(item->stacks);
	g_autofree char *leads = summary_text(item->leads);
	g_autoptr(GString) lines = g_string_new(leads);

	g_string_replace(lines, "\n", "<br>", 0);
	g_string_append(text, "<details><summary>");
	if (!strstr(message, item->title))
		g_string_append_printf(text, "<b>%s</b>: ", item->title);
	g_string_append_printf(text, "%s%s</summary><pre>%s</pre></details>\n\n", message, lines->str, stacks);
}

static GString *summary_heading(const struct report *report)
{
	g_autofree char *one_line = message_printable(report->reason);
	g_autofree char *reason = summary_text(one_line);
	g_autofree char *command = describe_explain_command(report);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "\n### leaktrace: %s\n\n<p>%s</p>\n\n| kind | bytes | blocks |\n|---|--:|--:|\n",
			report->headline.text, reason);
	for (int kind = 0; kind < LEAK_KINDS; kind++)
		g_string_append_printf(text, "| %s | %s | %s |\n", leak_kind_phrases[kind],
				       NUMBER(report->totals.kinds[kind].bytes),
				       NUMBER(report->totals.kinds[kind].blocks));
	if (command) {
		g_autofree char *printable = message_printable(command);
		g_autofree char *escaped = summary_text(printable);

		g_string_append_printf(text, "\n<p>To see where each pointer went, run <code>%s</code></p>\n", escaped);
	}
	return g_string_append_c(text, '\n');
}

/* The note is padded to pass the limit, so that no later report repeats it. */
static void write_full_note(FILE *out, uint64_t room)
{
	fputs(FULL_NOTE, out);
	for (uint64_t written = strlen(FULL_NOTE); written <= room; written++)
		fputc('\n', out);
}

void render_github_summary(FILE *out, const void *data)
{
	const struct github_summary *summary = data;
	const struct report *report = summary->report;
	g_autoptr(GArray) items = failing_items(report, SUMMARY_ITEM_LIMIT + 1);
	g_autoptr(GString) text = summary_heading(report);
	unsigned shown = 0;

	if (summary->size > (report->verdict == VERDICT_PASS && !items->len ? PASSES_LIMIT : SUMMARY_LIMIT))
		return;
	uint64_t room = SUMMARY_LIMIT - summary->size;

	if (text->len + strlen(CUT_NOTE) > room)
		return write_full_note(out, room);
	for (; shown < MIN(items->len, SUMMARY_ITEM_LIMIT); shown++) {
		size_t before = text->len;

		summarise(text, &g_array_index(items, struct item, shown));
		if (text->len + strlen(CUT_NOTE) > room) {
			g_string_truncate(text, before);
			break;
		}
	}
	fprintf(out, "%s%s", text->str, shown < items->len ? CUT_NOTE : "");
}
