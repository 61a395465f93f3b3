/* Finds the LIVE process behind a process id. Nothing here disturbs it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct target {
	int pid;
	int file; /* its live profile */
	char *path;
	char *name;
	uid_t user;
	bool is_stopped;
	bool hears; /* it handles the signal that asks for a trace */
};

/* Fails, saying why, unless `pid` names a running process with LIVE=1 that this user may look at. */
struct target *target_open(const char *pid, GError **error);
void target_free(struct target *target);

/* False once the process has ended or replaced its program. */
bool target_is_alive(const struct target *target);

/* The newest live profile that a process of this id left or still keeps, or NULL. The caller frees it. */
char *target_find_profile(const char *pid);
