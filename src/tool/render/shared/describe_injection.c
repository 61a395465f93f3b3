#include "tool/render/shared/describe_injection.h"

#include "tool/base/message.h"
#include "tool/base/system_names.h"
#include "tool/render/shared/describe.h"

#include <inttypes.h>
#include <string.h>

struct words describe_key(uint64_t key)
{
	struct words words;

	g_snprintf(words.text, sizeof words.text, "%" PRIx64, key);
	return words;
}

const char *describe_errno(const struct injection *injection)
{
	return system_names_error(injection->error);
}

struct words describe_failure(const struct injection *injection)
{
	const char *function = injection->stack->heap_function, *error = describe_errno(injection);
	struct words words;

	g_snprintf(words.text, sizeof words.text, "after %s failed%s%s", function ? function : "a call",
		   error ? " with " : "", error ? error : "");
	return words;
}

char *describe_repeat(const struct report *report, const struct injection *injection)
{
	const struct option_word *guard = options_named("GUARD")->words;
	g_autofree char *command = describe_run(report);

	while (guard->value != report->options->guard)
		guard++;
	return g_strdup_printf("leaktrace run %s%s%s--inject %s -- %s", guard->value ? "--guard " : "",
			       guard->value ? guard->word : "", guard->value ? " " : "",
			       describe_key(injection->key).text, command);
}

char *describe_injection(const struct report *report, const struct injection *injection)
{
	if (!injection)
		return NULL;
	g_autofree char *origin = describe_origin(injection->stack);
	g_autofree char *repeat = describe_repeat(report, injection);

	return g_strdup_printf("%s in %s; again: %s", describe_failure(injection).text, origin, repeat);
}

char *describe_injection_lines(const struct report *report, const struct injection *injection)
{
	if (!injection)
		return NULL;
	g_autofree char *stack = describe_stack(injection->stack);
	g_autofree char *repeat = describe_repeat(report, injection);
	g_autofree char *printable = message_printable(repeat);

	return g_strdup_printf("%s at\n%sagain: %s\n", describe_failure(injection).text, stack, printable);
}

const char *describe_crash_title(const struct crash_finding *crash)
{
	return crash->injection && crash->injection->is_hang ? "hang" : "crash";
}
