/* Notices that tell a newcomer how to get a better report. */
#include "tool/gate/steps.h"

static const struct module *module_without_lines(const struct stack *stack)
{
	const struct frame *frame = stack ? stack_own_frame(stack) : NULL;

	return frame && !frame->system && !frame->file ? frame->module : NULL;
}

static void advise_on_debug_information(struct report *report)
{
	const struct module *module = NULL;

	/* A file that is gone or has changed has a notice of its own, and -g would not help. */
	if (symbols_notices(report->input.model->symbols)->len)
		return;
	for (unsigned i = 0; !module && i < report->errors->len; i++)
		module = module_without_lines(((struct error_finding *)report->errors->pdata[i])->stack);
	for (unsigned i = 0; !module && i < report->leaks->len; i++)
		if (report_leak_fails(report, report->leaks->pdata[i]))
			module = module_without_lines(((struct leak *)report->leaks->pdata[i])->stack);
	for (unsigned i = 0; !module && i < report->resources->len; i++)
		module = module_without_lines(((struct resource_finding *)report->resources->pdata[i])->stack);
	for (unsigned i = 0; !module && i < report->crashes->len; i++)
		module = module_without_lines(((struct crash_finding *)report->crashes->pdata[i])->stack);
	if (module)
		g_ptr_array_add(report->notices,
				g_strdup_printf("code in %s has no debug information; build it with -g, or see "
						"DEBUG_DIRS, to get source lines and inlined calls",
						module->name));
}

/* Before 2.76, GLib cuts small objects from pages of its own, if G_SLICE is set and does not say otherwise. */
static bool is_page_of_slices(const struct stack *stack)
{
	enum { GLIB_FRAMES = 6 };

	if (g_strcmp0(stack->heap_function, heap_function_names[FUNCTION_POSIX_MEMALIGN]) != 0)
		return false;
	for (unsigned i = 0; i < MIN(stack->count, GLIB_FRAMES); i++)
		if (g_strcmp0(stack->frames[i]->name, "g_slice_alloc") == 0)
			return true;
	return false;
}

static void advise_on_slices(struct report *report)
{
	for (unsigned i = 0; i < report->leaks->len; i++) {
		if (is_page_of_slices(((struct leak *)report->leaks->pdata[i])->stack)) {
			g_ptr_array_add(report->notices,
					g_strdup("GLib's slice allocator hides which objects leaked; set "
						 "G_SLICE=always-malloc to see them"));
			return;
		}
	}
}

void advice_collect(struct report *report)
{
	advise_on_debug_information(report);
	advise_on_slices(report);
}
