#include "tool/render/text/resources.h"

#include "tool/render/shared/describe_injection.h"
#include "tool/render/shared/describe_resources.h"
#include "tool/render/text/injection.h"
#include "tool/render/text/list.h"
#include "tool/render/text/stack.h"

enum { BRIEF_CRASHES = 3, BRIEF_OF_A_KIND = 5, BRIEF_NAMES = 3 };

void text_resources_print_crashes(struct page *page, const struct report *report)
{
	unsigned count = report->crashes->len, shown = text_list_length(report, count, BRIEF_CRASHES);

	for (unsigned i = 0; i < shown; i++) {
		const struct crash_finding *crash = report->crashes->pdata[i];
		g_autofree char *text = describe_crash(crash);

		page_gap(page);
		page_print(page, STYLE_BAD, "%s", describe_crash_title(crash));
		page_print(page, STYLE_BOLD, ": %s", text);
		if (crash->count > 1)
			page_print(page, STYLE_PLAIN, " (%s)", COUNT(crash->count, "time"));
		page_end_line(page);
		text_list_processes(page, report, &crash->seen_in);
		text_list_tests(page, report, crash->tests, (struct trace_amount){ crash->count });
		if (crash->first->record.tid)
			page_line(page, STYLE_PLAIN, "  on thread %d%s", crash->first->record.tid,
				  crash->stack ? " at" : "; its stack could not be taken");
		if (crash->stack)
			text_stack_print(page, crash->stack, text_list_is_brief(report));
		text_injection_print(page, report, crash->injection, crash->stack);
	}
	if (count)
		text_list_end_findings(page, "crashes at", count - shown, "more place");
}

bool text_resources_lists(const struct report *report, const struct resource_finding *finding)
{
	return finding->status != STATUS_KNOWN || !text_list_is_brief(report);
}

bool text_resources_exist(const struct report *report)
{
	for (unsigned i = 0; i < report->resources->len; i++)
		if (text_resources_lists(report, report->resources->pdata[i]))
			return true;
	return false;
}

/* Takes `list`. */
static void print_names(struct page *page, const struct report *report, const char *prefix, GPtrArray *list)
{
	unsigned shown = text_list_length(report, list->len, BRIEF_NAMES);

	for (unsigned i = 0; i < shown; i++)
		page_line(page, STYLE_PLAIN, "  %s%s", prefix, (char *)list->pdata[i]);
	if (shown < list->len)
		page_line(page, STYLE_DIM, "  ... and %s more (--detail all)", NUMBER(list->len - shown));
	g_ptr_array_unref(list);
}

static void print_finding(struct page *page, const struct report *report, const struct resource_finding *finding)
{
	const struct stack *stack = finding->stack;
	const char *created = resource_wordings[finding->kind].created;

	page_gap(page);
	page_print(page, report_resource_fails(report, finding) ? STYLE_BAD : STYLE_WARNING, "%s",
		   resource_wordings[finding->kind].plural);
	page_line(page, STYLE_BOLD, ": %s", describe_resource_amount(finding->kind, finding->amount).text);
	print_names(page, report, "", describe_resource_descriptions(finding, G_MAXUINT));
	text_list_status(page, describe_resource_status(report, finding));
	text_list_processes(page, report, &finding->seen_in);
	text_list_tests(page, report, finding->tests, finding->amount);
	print_names(page, report, "born in scope ", describe_resource_scopes(finding, G_MAXUINT));
	if (!stack)
		return page_line(page, STYLE_PLAIN, "  %s by a call that leaktrace does not see, so there is no stack",
				 created);
	page_line(page, STYLE_PLAIN, "  %s by %s at", created,
		  stack->heap_function ? stack->heap_function : "the program");
	text_stack_print(page, stack, text_list_is_brief(report));
	text_injection_print(page, report, finding->first->process->injection, stack);
}

void text_resources_print(struct page *page, const struct report *report)
{
	unsigned counts[RESOURCE_KINDS] = { 0 }, left_out = 0;

	for (unsigned i = 0; i < report->resources->len; i++) {
		const struct resource_finding *finding = report->resources->pdata[i];

		if (!text_resources_lists(report, finding))
			continue;
		if (++counts[finding->kind] > BRIEF_OF_A_KIND && text_list_is_brief(report))
			left_out++;
		else
			print_finding(page, report, finding);
	}
	text_list_end_findings(page, "resources from", left_out, "more stack");
}

void text_resources_print_totals(struct page *page, const struct report *report)
{
	for (int kind = 0; report->checked && kind < RESOURCE_KINDS; kind++) {
		struct trace_amount total = report->resource_totals[kind];
		enum style style = report->charged_resources[kind] ? STYLE_BAD : STYLE_PLAIN;

		if (report->tracked & FINDING_OF_RESOURCE(kind))
			page_line(page, total.blocks ? style : STYLE_DIM, "  %-16s %14s %s%s%s",
				  resource_wordings[kind].plural, NUMBER(total.blocks), resource_wordings[kind].fate,
				  total.bytes ? ", " : "", total.bytes ? SIZE(total.bytes) : "");
	}
}
