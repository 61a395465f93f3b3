/* A progress counter on standard error, shown only on a terminal and for enough work. It is erased at the end. */
#pragma once

#include <stdbool.h>

struct progress {
	const char *what;
	unsigned done, total;
	bool is_shown;
};

struct progress progress_start(const char *what, unsigned total);
void progress_advance(struct progress *progress);
void progress_end(struct progress *progress);
