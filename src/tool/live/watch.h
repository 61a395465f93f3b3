/* Follows the live profile of a process over time. Symbols are looked up once, however often it is read. */
#pragma once

#include "tool/live/target.h"
#include "tool/model/usage.h"

/* Growth is averaged over the last few readings, so that the order of the list stays steady. */
enum { WATCH_WINDOW = 10 };

struct trend {
	struct usage usage;
	int64_t rate; /* bytes a second */
};

struct watch {
	const struct target *target;
	struct model *model; /* holds only the last reading */
	GArray *trends;      /* largest first */
	int64_t rate;        /* of the whole heap */
	double seconds;      /* the time that the rates cover; 0 after the first reading */
	GQueue readings;     /* private */
};

struct watch *watch_new(const struct target *target, const struct options *options);
void watch_free(struct watch *watch);

bool watch_read(struct watch *watch, GError **error);

/* The process, as of the last reading. */
const struct process *watch_process(const struct watch *watch);
