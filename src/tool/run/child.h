/*
 * Runs the user's command. It gets the descriptors, terminal, process group, signal mask and dispositions that this
 * process was given, and signals sent to this process are forwarded to it. So callers cannot tell that leaktrace is in
 * between.
 */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

enum { STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };

struct child {
	int pid, parent;
	char *path; /* absolute */

	sigset_t given_mask;                 /* private */
	struct sigaction given_child_action; /* private */
};

/* Blocks signals to this process, until child_wait() forwards them or child_release() discards them. */
void child_prepare(struct child *child);

/* Returns 0, or sets `error` and returns the status that a shell would give. */
int child_start(struct child *child, char **command, GError **error);

/* Returns the child's status as from waitpid(). */
int child_wait(const struct child *child);

/* Lets signals interrupt this process again. */
void child_release(struct child *child);

/* Ends this process by the signal that killed the child. */
G_GNUC_NORETURN void child_reraise_signal(int wait_status);
