/* How one program of a run was started, so that it can be run again by itself. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct launch {
	uint64_t confinement; /* equal for programs with the same user, root, namespaces and limits */
	char *executable, *directory;
	char **arguments, **variables;
};

/* Reads the launch file of an image from a run's directory. NULL if there is no whole one. */
struct launch *launch_read(const char *directory, uint64_t image);
void launch_free(struct launch *launch);
