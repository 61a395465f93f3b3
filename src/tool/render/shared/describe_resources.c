#include "tool/render/shared/describe_resources.h"

#include "tool/base/system_names.h"
#include "tool/render/shared/describe.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

struct words describe_resource_amount(enum resource_kind kind, struct trace_amount amount)
{
	struct words words;

	g_snprintf(words.text, sizeof words.text, "%s%s%s %s", COUNT(amount.blocks, resource_kind_names[kind]),
		   amount.bytes ? " of " : "", amount.bytes ? SIZE(amount.bytes) : "", resource_wordings[kind].fate);
	return words;
}

struct words describe_resource_allowance(const struct resource_finding *finding)
{
	struct trace_amount allowed = finding->site->match->amount;
	bool has_bytes = allowed.bytes && allowed.bytes != BASELINE_ANY;
	struct words words;

	g_snprintf(words.text, sizeof words.text, "%s%s%s", NUMBER(allowed.blocks), has_bytes ? " of " : "",
		   has_bytes ? SIZE(allowed.bytes) : "");
	return words;
}

static GPtrArray *list_distinct(const struct resource_finding *finding, unsigned limit, bool lists_scopes)
{
	GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < finding->resources->len && list->len < limit; i++) {
		const struct resource *resource = finding->resources->pdata[i];
		const void *key = lists_scopes ? (const void *)resource->scope : resource->description;

		if (key && g_hash_table_add(seen, (void *)key))
			g_ptr_array_add(list,
					lists_scopes ? scope_path(resource->scope) : g_strdup(resource->description));
	}
	return list;
}

GPtrArray *describe_resource_descriptions(const struct resource_finding *finding, unsigned limit)
{
	return list_distinct(finding, limit, false);
}

GPtrArray *describe_resource_scopes(const struct resource_finding *finding, unsigned limit)
{
	return list_distinct(finding, limit, true);
}

char *describe_resource(const struct resource_finding *finding)
{
	g_autoptr(GPtrArray) descriptions = describe_resource_descriptions(finding, 2);
	g_autofree char *origin = describe_origin(finding->stack);
	GString *text = g_string_new(describe_resource_amount(finding->kind, finding->amount).text);

	g_string_append_printf(text, " (%s%s), %s", finding->first->description,
			       descriptions->len > 1 ? " and others" : "", resource_wordings[finding->kind].created);
	if (finding->stack && finding->stack->heap_function)
		g_string_append_printf(text, " by %s", finding->stack->heap_function);
	g_string_append_printf(text, " in %s", origin);
	if (finding->first->is_cut_short)
		g_string_append(text, "; not gated, since the process crashed");
	if (finding->status == STATUS_GROWN)
		g_string_append_printf(text, "; the baseline has %s", describe_resource_allowance(finding).text);
	return g_string_free(text, false);
}

struct words describe_signal(int signal)
{
	struct words words;

	if (system_names_signal(signal))
		g_strlcpy(words.text, system_names_signal(signal), sizeof words.text);
	else
		g_snprintf(words.text, sizeof words.text, "SIG%d", signal);
	return words;
}

const char *describe_crash_cause(const struct trace_crash *crash)
{
	static const struct {
		int signal, code;
		const char *cause;
	} causes[] = {
		{ SIGSEGV, SEGV_MAPERR, "Access not within mapped region" },
		{ SIGSEGV, SEGV_ACCERR, "Bad permissions for mapped region" },
		{ SIGBUS, BUS_ADRALN, "Invalid address alignment" },
		{ SIGBUS, BUS_ADRERR, "Non-existent physical address" },
		{ SIGILL, ILL_ILLOPC, "Illegal opcode" },
		{ SIGILL, ILL_ILLOPN, "Illegal operand" },
		{ SIGFPE, FPE_INTDIV, "Integer divide by zero" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
		if (causes[i].signal == crash->signal && causes[i].code == crash->code)
			return causes[i].cause;
	return crash->code > 0 && crash->code != SI_KERNEL ? "Fault" : NULL;
}

char *describe_crash(const struct crash_finding *finding)
{
	const struct trace_crash *crash = &finding->first->record;
	const char *cause = describe_crash_cause(crash);

	if (finding->injection && finding->injection->is_hang)
		return g_strdup("the run did not end within its time limit");
	GString *text = g_string_new(NULL);

	g_string_printf(text, "signal %d (%s)", crash->signal, describe_signal(crash->signal).text);
	if (cause)
		g_string_append_printf(text, " at address 0x%" PRIx64 ": %c%s", crash->address, g_ascii_tolower(*cause),
				       cause + 1);
	return g_string_free(text, false);
}
