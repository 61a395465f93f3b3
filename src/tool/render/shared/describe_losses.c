#include "tool/render/shared/describe_losses.h"

#include "tool/base/message.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_injection.h"

const struct loss *describe_main_loss(const struct leak *leak)
{
	const struct loss *loss = leak->losses && leak->losses->len ? leak->losses->pdata[0] : NULL;

	return loss && loss->way != LOSS_UNKNOWN ? loss : NULL;
}

static void add_line(GString *lines, const char *prefix, const char *text)
{
	g_autofree char *printable = message_printable(text);

	g_string_append_printf(lines, "%s%s\n", prefix, printable);
}

static void add_stack(GString *lines, const char *heading, const struct stack *stack)
{
	g_autofree char *frames = describe_stack(stack);

	g_string_append_printf(lines, "%s%s", heading, frames);
}

char *describe_leak_stacks(const struct leak *leak)
{
	GString *lines = g_string_new(NULL);

	add_stack(lines, "", leak->stack);
	for (unsigned i = 0; leak->losses && i < leak->losses->len; i++) {
		const struct loss *loss = leak->losses->pdata[i];

		add_line(lines, i ? "another of these blocks: " : "", loss->text);
		if (loss->before)
			add_stack(lines, "it still pointed there at\n", loss->before);
		add_stack(lines, loss->before ? "and no longer at\n" : "", loss->stack);
		for (unsigned note = 0; note < loss->notes->len; note++)
			add_line(lines, "", loss->notes->pdata[note]);
	}
	return g_string_free(lines, false);
}

char *describe_explain_command(const struct report *report)
{
	for (unsigned i = 0; !report->sample && i < report->leaks->len; i++) {
		const struct leak *leak = report->leaks->pdata[i];

		if (leak->kind != LEAK_DEFINITE || leak->losses || !report_leak_fails(report, leak))
			continue;
		g_autofree char *command = describe_run(report);

		if (leak->injection)
			return g_strdup_printf("leaktrace explain --inject %s -- %s",
					       describe_key(leak->injection->key).text, command);
		return g_strconcat("leaktrace explain -- ", command, NULL);
	}
	return NULL;
}
