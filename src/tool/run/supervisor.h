/*
 * A process that runs the command on request, silently and within a time limit, and then ends whatever it has left
 * behind. It has a session of its own, so the terminal's signals do not reach the command, and it adopts the command's
 * orphans, so that a daemon cannot get away. It ends, with all of them, when its socket is closed.
 */
#pragma once

#include "tool/run/launch.h"
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct supervisor_setup {
	char **command;
	const char *path;     /* the command's, absolute */
	char **variables;     /* to set: a name and a value in turn, and then NULL; may be NULL */
	int64_t input_offset; /* where standard input stood at first, if it is a file; else -1 */
};

struct supervisor_order {
	int64_t time_limit; /* microseconds */
	uint64_t key;       /* for INJECT, or 0 */
	/* To run instead of the command, or NULL. It must have existed when the supervisor was forked. */
	const struct launch *launch;
};

struct supervisor_result {
	int pid; /* 0 if the command could not be started */
	int wait_status;
	bool has_timed_out;
	bool has_injected, is_cut; /* as the journal says */
	int64_t duration;          /* microseconds */
};

/* Each order that is read from the socket is answered with a result. `directory` is that of the runs. */
G_GNUC_NORETURN void supervisor_serve(const struct supervisor_setup *setup, const char *directory, int socket);
