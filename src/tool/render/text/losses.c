#include "tool/render/text/losses.h"

#include "tool/render/shared/describe_losses.h"
#include "tool/render/text/list.h"
#include "tool/render/text/stack.h"

enum { BRIEF_WAYS = 3 };

static void print_loss(struct page *page, const struct leak *leak, const struct loss *loss, bool is_first, bool brief)
{
	page_line(page, loss->way == LOSS_UNKNOWN ? STYLE_PLAIN : STYLE_BOLD, "  %s%s",
		  is_first ? "" : "another of these blocks: ", loss->text);
	if (loss->before) {
		page_line(page, STYLE_PLAIN, "  it still pointed there at");
		text_stack_print_below(page, loss->before, leak->stack, brief);
		page_line(page, STYLE_PLAIN, "  and no longer at");
	}
	if (loss->stack)
		text_stack_print_below(page, loss->stack, leak->stack, brief);
	for (unsigned i = 0; i < loss->notes->len; i++)
		page_line(page, STYLE_PLAIN, "  %s", (const char *)loss->notes->pdata[i]);
}

void text_losses_print(struct page *page, const struct report *report, const struct leak *leak)
{
	unsigned shown = leak->losses ? text_list_length(report, leak->losses->len, BRIEF_WAYS) : 0;

	for (unsigned i = 0; i < shown; i++)
		print_loss(page, leak, leak->losses->pdata[i], !i, text_list_is_brief(report));
}

void text_losses_suggest(struct page *page, const struct report *report)
{
	g_autofree char *command = describe_explain_command(report);

	if (command)
		page_line(page, STYLE_PLAIN, "to see where each pointer went, run: %s", command);
}
