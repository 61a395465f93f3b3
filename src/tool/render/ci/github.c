#include "tool/render/ci/github.h"

#include "tool/base/message.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_resources.h"
#include "tool/render/shared/source.h"
#include "tool/render/shared/xml.h"
#include "tool/render/text/findings.h"

#include <string.h>

/* GitHub shows ten error annotations for a step, and refuses a summary of more than 1 MiB. */
enum { ANNOTATION_LIMIT = 10, SUMMARY_ITEM_LIMIT = 20, SUMMARY_STACK_LIMIT = 8000 };

/* One finding that fails the gate, or a crash. */
struct item {
	const char *title;
	char *message, *stacks;
	const struct stack *stack;
	bool is_warning;
};

static void clear_item(void *data)
{
	struct item *item = data;

	g_free(item->message);
	g_free(item->stacks);
}

static void add_item(GArray *items, const char *title, char *message, char *stacks, const struct stack *stack)
{
	struct item item = { title, message_printable(message), stacks, stack };

	g_array_append_val(items, item);
	g_free(message);
}

static GArray *failing_items(const struct report *report, unsigned limit)
{
	GArray *items = g_array_new(false, false, sizeof(struct item));
	g_autoptr(GPtrArray) causes = text_findings_causes(report);

	g_array_set_clear_func(items, clear_item);
	for (unsigned i = 0; i < report->crashes->len && items->len < limit; i++) {
		const struct crash_finding *crash = report->crashes->pdata[i];

		add_item(items, "crash", describe_crash(crash), describe_stack(crash->stack), crash->stack);
		g_array_index(items, struct item, i).is_warning = !report_crashes_are_fatal(report);
	}
	for (unsigned i = 0; i < report->errors->len && items->len < limit; i++) {
		const struct error_finding *finding = report->errors->pdata[i];

		if (report_error_fails(report, finding))
			add_item(items, error_kind_names[finding->first->record.kind], describe_error(finding),
				 describe_error_stacks(finding), describe_error_stack(finding));
	}
	for (unsigned i = 0; i < causes->len && items->len < limit; i++) {
		const struct leak *leak = causes->pdata[i];

		if (report_leak_fails(report, leak))
			add_item(items, leak_kind_phrases[leak->kind], describe_leak(leak), describe_stack(leak->stack),
				 leak->stack);
	}
	for (unsigned i = 0; report->objects_fail && i < report->objects->len && items->len < limit; i++) {
		const struct object_finding *objects = report->objects->pdata[i];

		add_item(items, "objects", describe_objects(objects), describe_stack(objects->stack), objects->stack);
	}
	for (unsigned i = 0; i < report->resources->len && items->len < limit; i++) {
		const struct resource_finding *finding = report->resources->pdata[i];

		if (report_resource_fails(report, finding))
			add_item(items, resource_kind_names[finding->kind], describe_resource(finding),
				 describe_stack(finding->stack), finding->stack);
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
	g_autofree char *text = g_strconcat(item->message, "\n", item->stacks, NULL);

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
	    (report->verdict == VERDICT_FAIL && (items->len <= report->crashes->len || report->peak_fails)))
		add_item(items, verdict_names[report->verdict], g_strdup(report->reason), g_strdup(""), NULL);
	for (unsigned i = 0; i < items->len; i++)
		annotate(out, root, &g_array_index(items, struct item, i));
}

/* Markdown is not interpreted within a block of HTML, and these blocks have no blank line that would end them. */
static void summarise(FILE *out, const struct item *item)
{
	g_autofree char *cut = g_strndup(item->stacks, SUMMARY_STACK_LIMIT);
	g_autofree char *message = xml_escape(item->message);
	g_autofree char *stacks = xml_escape(cut);

	fputs("<details><summary>", out);
	if (!strstr(message, item->title))
		fprintf(out, "<b>%s</b>: ", item->title);
	fprintf(out, "%s</summary><pre>%s</pre></details>\n\n", message, stacks);
}

void render_github_summary(FILE *out, const void *data)
{
	const struct report *report = data;
	g_autoptr(GArray) items = failing_items(report, SUMMARY_ITEM_LIMIT);
	const char *verdict = report->headline.text;
	g_autofree char *one_line = message_printable(report->reason);
	g_autofree char *reason = xml_escape(one_line);

	fprintf(out, "\n### leaktrace: %s\n\n<p>%s</p>\n\n| kind | bytes | blocks |\n|---|--:|--:|\n", verdict, reason);
	for (int kind = 0; kind < LEAK_KINDS; kind++)
		fprintf(out, "| %s | %s | %s |\n", leak_kind_phrases[kind], NUMBER(report->totals.kinds[kind].bytes),
			NUMBER(report->totals.kinds[kind].blocks));
	fputc('\n', out);
	for (unsigned i = 0; i < items->len; i++)
		summarise(out, &g_array_index(items, struct item, i));
	if (items->len == SUMMARY_ITEM_LIMIT)
		fputs("These are the first findings; `--output` saves them all.\n", out);
}
