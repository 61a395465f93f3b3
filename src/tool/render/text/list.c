#include "tool/render/text/list.h"

#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_tests.h"

enum { BRIEF_LINES = 8, BRIEF_TESTS = 4 };

bool text_list_is_brief(const struct report *report)
{
	return report->options->detail != DETAIL_ALL;
}

unsigned text_list_length(const struct report *report, unsigned count, unsigned brief_length)
{
	return text_list_is_brief(report) ? MIN(count, brief_length) : count;
}

void text_list_end_findings(struct page *page, const char *what, unsigned left_out, const char *noun)
{
	page_gap(page);
	if (left_out)
		page_line(page, STYLE_BOLD, "... and %s %s; --detail all lists them", what, COUNT(left_out, noun));
}

bool text_list_add(struct text_list *list)
{
	return ++list->count <= BRIEF_LINES || !text_list_is_brief(list->report);
}

void text_list_end(const struct text_list *list)
{
	if (list->count > BRIEF_LINES && text_list_is_brief(list->report))
		page_line(list->page, STYLE_DIM, "  ... and %s more (--detail all)", NUMBER(list->count - BRIEF_LINES));
}

void text_list_status(struct page *page, struct status_line line)
{
	if (*line.text)
		page_line(page, line.is_warning ? STYLE_WARNING : STYLE_PLAIN, "  %s", line.text);
}

void text_list_processes(struct page *page, const struct report *report, const struct process_set *seen_in)
{
	g_autofree char *names = describe_processes(seen_in);

	if (report->gated + report->left_out > 1)
		page_line(page, STYLE_PLAIN, "  in %s", names);
}

void text_list_tests(struct page *page, const struct report *report, const GArray *tests, struct trace_amount whole)
{
	unsigned count = tests ? tests->len : 0, shown = text_list_length(report, count, BRIEF_TESTS);

	for (unsigned i = 0; i < shown; i++) {
		const struct test_share *test = &g_array_index(tests, struct test_share, i);
		g_autofree char *share = describe_test_share(test, whole);

		page_print(page, STYLE_PLAIN, "  in test ");
		page_print(page, STYLE_BOLD, "%s", test->name);
		page_line(page, STYLE_PLAIN, "%s", share);
	}
	if (shown < count)
		page_line(page, STYLE_DIM, "  ... and in %s (--detail all)", COUNT(count - shown, "more test"));
}
