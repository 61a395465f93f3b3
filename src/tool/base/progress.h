/* A progress bar on standard error, shown only on a terminal and for enough work. It is erased at the end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *what;
	unsigned done, total;
	bool is_shown;
	int64_t start, last_shown; /* as from g_get_monotonic_time() */
	int64_t deadline;          /* when the work will be stopped, or 0; the caller may set it */
};

struct progress progress_start(const char *what, unsigned total);
void progress_advance(struct progress *progress);
void progress_end(struct progress *progress);
