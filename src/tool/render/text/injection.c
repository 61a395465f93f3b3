#include "tool/render/text/injection.h"

#include "tool/render/shared/describe_injection.h"
#include "tool/render/text/list.h"
#include "tool/render/text/stack.h"

void text_injection_print(struct page *page, const struct report *report, const struct injection *injection,
			  const struct stack *above)
{
	bool is_repeat = injection && injection->key == page->failed_call;

	page->failed_call = injection ? injection->key : 0;
	if (!injection)
		return;
	if (is_repeat)
		return page_line(page, STYLE_BOLD, "  %s, in the same call as above", describe_failure(injection).text);
	g_autofree char *repeat = describe_repeat(report, injection);

	page_line(page, STYLE_BOLD, "  %s at", describe_failure(injection).text);
	text_stack_print_below(page, injection->stack, above, text_list_is_brief(report));
	if (injection->functions)
		page_line(page, STYLE_PLAIN, "  again: %s", repeat);
}
