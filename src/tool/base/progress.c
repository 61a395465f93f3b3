#include "tool/base/progress.h"

#include "tool/base/wording.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"
#define FULL_BAR "################"

enum { LEAST_TOTAL = 20, UPDATES = 100, BAR = sizeof FULL_BAR - 1 };

struct progress progress_start(const char *what, unsigned total)
{
	bool is_shown = total >= LEAST_TOTAL && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;

	return (struct progress){ what, 0, total, is_shown, g_get_monotonic_time() };
}

static void print_estimate(const struct progress *progress, int64_t now)
{
	int64_t left = (now - progress->start) / progress->done * (progress->total - progress->done);
	long seconds = MAX(progress->deadline ? MIN(left, progress->deadline - now) : left, 0) / G_TIME_SPAN_SECOND;

	if (now - progress->start > G_TIME_SPAN_SECOND)
		fprintf(stderr, ", %ld:%02ld left", seconds / 60, seconds % 60);
}

void progress_advance(struct progress *progress)
{
	int64_t now = progress->is_shown ? g_get_monotonic_time() : 0;

	progress->done++;
	if (!progress->is_shown ||
	    (progress->done % MAX(progress->total / UPDATES, 1) && now - progress->last_shown < G_TIME_SPAN_SECOND))
		return;
	progress->last_shown = now;
	fprintf(stderr, CLEAR_LINE "leaktrace: %s: %s of %s [%-*.*s]", progress->what, NUMBER(progress->done),
		NUMBER(progress->total), BAR, (int)((uint64_t)progress->done * BAR / progress->total), FULL_BAR);
	print_estimate(progress, now);
}

void progress_end(struct progress *progress)
{
	if (progress->is_shown)
		fputs(CLEAR_LINE, stderr);
}
