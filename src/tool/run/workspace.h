/* The run directory of common/run_protocol.h, in which the processes of one run leave their journal and traces. */
#pragma once

#include "common/run_protocol.h"

#include <glib.h>
#include <stdbool.h>

struct workspace {
	char *path;
	char *parent_directory; /* contains `path` and hides its name; no other user can write here */

	int cleanup_pid, cleanup_pipe; /* private */
};

/* Makes the directory with its journal. It goes away with workspace_free(), or when this process is killed. */
struct workspace *workspace_new(GError **error);
void workspace_free(struct workspace *workspace);

/* Empties the directory for another run, and tells the runtime what that is for. `key` is that of a call to fail. */
bool workspace_prepare(const struct workspace *workspace, enum run_purpose purpose, GError **error);
bool workspace_write_plan(const struct workspace *workspace, const void *plan, size_t size, GError **error);
