#include "tool/render/shared/describe_suppression.h"

#include "tool/base/message.h"
#include "tool/gate/matcher.h"
#include "tool/render/shared/error_wording.h"

enum { SUPPRESSION_FRAMES = 12 };

static char *suppression_step(const struct frame *frame)
{
	if (frame->linkage)
		return g_strconcat("fun:", frame->linkage, NULL);
	/* The directory of a build differs from one machine to the next. */
	return frame->module ? g_strconcat("obj:*/", frame->module->name, NULL) : g_strdup("obj:*");
}

/* `type` is the entry's type line, and what follows it before the frames. */
static char *describe_suppression(const struct report *report, const struct context *context, const char *name,
				  const char *type)
{
	g_autoptr(GPtrArray) frames = contexts_whole_stack(report->input.model->contexts, context, false);
	GString *lines = g_string_new(NULL);

	g_string_append_printf(lines, "{\n   %s\n   %s\n", name, type);
	if (context && context->location->kind == FRAME_FUNCTION &&
	    !heap_function_is_request((enum heap_function)context->location->value))
		g_string_append_printf(lines, "   fun:%s\n",
				       matcher_valgrind_name((enum heap_function)context->location->value));
	for (unsigned i = 0; i < MIN(frames->len, SUPPRESSION_FRAMES); i++) {
		g_autofree char *step = suppression_step(frames->pdata[i]);
		g_autofree char *printable = message_printable(step);

		g_string_append_printf(lines, "   %s\n", printable);
	}
	return g_string_free(g_string_append(lines, "}\n"), false);
}

char *describe_leak_suppression(const struct report *report, const struct leak *leak)
{
	g_autofree char *name = g_strdup_printf("%s-leak-%s", leak_kind_names[leak->kind], leak->fingerprint->digits);
	g_autofree char *type = g_strconcat("Memcheck:Leak\n   match-leak-kinds: ", leak_kind_names[leak->kind], NULL);

	return describe_suppression(report, leak->context, name, type);
}

static char *type_of_error(const struct error_finding *finding)
{
	const struct trace_error *error = &finding->first->record;

	if (error->mismatch)
		return g_strdup(error->mismatch & MISMATCH_OF_SIZE ? "Memcheck:SizeMismatch"
								   : "Memcheck:AlignMismatch");
	if (error->access != ACCESS_REQUEST)
		return g_strdup(error_access_specs[error->access].suppression_type);
	if (error->kind == ERROR_BAD_SIZE && error->size)
		return g_strdup_printf("Memcheck:FishyValue\n   %s(size)", describe_error_function(finding));
	return g_strdup(error->kind == ERROR_BAD_ALIGNMENT ? "Memcheck:BadAlign"
			: error->address                   ? "Memcheck:UnsafeZeroSize"
							   : "Memcheck:ReallocZero");
}

const char *describe_error_function(const struct error_finding *finding)
{
	const char *function =
		finding->stack && finding->stack->heap_function ? finding->stack->heap_function : "malloc";

	if (g_str_has_prefix(function, "operator new"))
		return g_str_has_suffix(function, "[]") ? "__builtin_vec_new" : "__builtin_new";
	return function;
}

char *describe_error_suppression(const struct report *report, const struct error_finding *finding)
{
	const struct heap_error *error = finding->first;
	g_autofree char *name =
		g_strdup_printf("%s-%s", error_kind_names[error->record.kind], finding->fingerprint->digits);
	g_autofree char *type = type_of_error(finding);

	return describe_suppression(report, error->stack ? error->stack : error->allocated, name, type);
}

char *describe_resource_suppression(const struct report *report, const struct resource *resource)
{
	static const char *const types[RESOURCE_KINDS] = { "CoreError:FdNotClosed", "CoreError:FdNotClosed",
							   "leaktrace:Mapping", "leaktrace:Thread", "leaktrace:Child" };
	const char *kind = resource_kind_names[resource->record.kind];
	g_autofree char *description = message_printable(resource->description);
	g_autofree char *name = g_strdup_printf(
		"%s-%s", kind, fingerprints_of_context(report->input.fingerprints, resource->context)->digits);

	if (!resource->context)
		return g_strdup_printf("%s:^%s$\n", kind, description);
	return describe_suppression(report, resource->context, name, types[resource->record.kind]);
}

char *describe_crash_suppression(const struct report *report, const struct crash_finding *crash)
{
	g_autofree char *name = g_strconcat("crash-", crash->fingerprint->digits, NULL);

	return describe_suppression(report, crash->first->context, name,
				    error_access_specs[ACCESS_READ].suppression_type);
}
