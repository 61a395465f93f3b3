/* Finds the processes that have a live profile. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct listed_process {
	int pid, parent;
	uint64_t resident;
	char *name;
};

/* A struct listed_process for each that runs and that this user may look at, by id. The array owns them. */
GPtrArray *discovery_describe_all(void);

/*
 * For the id of `leaktrace run`, that of the program which it has started, past any shell; otherwise `pid`. It gives a
 * process that has only just been started the time to make its profile.
 */
int discovery_follow(int pid);
