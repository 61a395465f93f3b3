/* A line on standard error that counts up, if that is a terminal and there is enough to do. It leaves no trace. */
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
