#include "manual/syntax.h"

#include <string.h>

char *syntax_escape(const char *text, const char *special)
{
	GString *escaped = g_string_new(NULL);

	for (; *text; text++)
		g_string_append_printf(escaped, "%s%c", strchr(special, *text) ? "\\" : "", *text);
	return g_string_free(escaped, false);
}
