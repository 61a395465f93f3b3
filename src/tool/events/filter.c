#include "tool/events/filter.h"

#include <fnmatch.h>
#include <string.h>

static bool matches(const char *glob, const char *text)
{
	return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

/* Any run of names along the path may match. */
static bool is_inside(const char *glob, const char *path)
{
	size_t length = strlen(glob);

	for (const char *rest = path; rest; rest = strchr(rest, '/'), rest = rest ? rest + 1 : NULL)
		if (fnmatch(glob, rest, FNM_LEADING_DIR) == 0 ||
		    (strncmp(glob, rest, length) == 0 && (!rest[length] || rest[length] == '/')))
			return true;
	return false;
}

static bool passes(const char *glob, enum log_column column, const struct log_entry *entry)
{
	if (column == COLUMN_SCOPE)
		return is_inside(glob, entry->cells[column]);
	return matches(glob, entry->cells[column]) ||
	       (column == COLUMN_THREAD && g_str_equal(glob, entry->cells[COLUMN_TID]));
}

bool filter_matches(const struct filter *filter, const struct log_entry *entry)
{
	if (!(filter->events >> entry->event & 1))
		return false;
	for (enum log_column column = 0; column < LOG_COLUMNS; column++)
		if (filter->globs[column] && !passes(filter->globs[column], column, entry))
			return false;
	return true;
}
