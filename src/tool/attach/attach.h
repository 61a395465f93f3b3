/* Begins or ends the live profile of a process that has no preload. */
#pragma once

#include "common/attach_protocol.h"

#include <glib.h>

struct attach_job {
	int pid;
	enum attach_action action;
	const char *library;
	const struct options *options;
	unsigned seconds;     /* for which to look for a thread to borrow */
	bool ignores_seccomp; /* filters that cannot be read are taken to allow everything */
	int parent;           /* nothing new is begun once this process has another parent */
};

/* Gives ATTACH_DONE, ATTACH_UNCHANGED, or ATTACH_FAILED with an error. It takes over SIGALRM. */
enum attach_result attach_perform(const struct attach_job *job, GError **error);
