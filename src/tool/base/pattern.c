#include "tool/base/pattern.h"

#include "common/text.h"

#include <glib.h>
#include <limits.h>
#include <string.h>

char *pattern_expand(const char *pattern, const char *directory, int pid, const char *executable)
{
	size_t fixed = directory && g_str_has_prefix(pattern, directory) ? strlen(directory) : 0;
	char path[2 * PATH_MAX];
	struct text text = TEXT_OVER(path);

	text_add_bytes(&text, pattern, fixed);
	text_add_pattern(&text, pattern + fixed, strlen(pattern + fixed), pid, executable);
	return g_strdup(path);
}
