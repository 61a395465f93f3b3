#include "tool/base/progress.h"

#include "tool/base/wording.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

enum { LEAST_TOTAL = 20, UPDATES = 100 };

struct progress progress_start(const char *what, unsigned total)
{
	bool is_shown = total >= LEAST_TOTAL && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;

	return (struct progress){ what, 0, total, is_shown };
}

void progress_advance(struct progress *progress)
{
	if (progress->is_shown && ++progress->done % MAX(progress->total / UPDATES, 1) == 0)
		fprintf(stderr, CLEAR_LINE "leaktrace: %s: %s of %s", progress->what, NUMBER(progress->done),
			NUMBER(progress->total));
}

void progress_end(struct progress *progress)
{
	if (progress->is_shown)
		fputs(CLEAR_LINE, stderr);
}
