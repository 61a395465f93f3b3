/*
 * Finds the LIVE process that has a given process id, without disturbing it. Opening another user's process limits root
 * to that user's rights: see tool/base/rights.h.
 */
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
	bool handles_signal; /* it handles the signal that asks for a trace */
};

/* Fails, saying why, unless `pid` names a running process with LIVE=1 that this user may look at. For the id of
 * `leaktrace run`, it opens the program that that has started. */
struct target *target_open(const char *pid, GError **error);

/* The same for a process that may have ended. Only `pid`, `file` and `path` are sure to be set. */
struct target *target_open_profile(const char *pid, GError **error);
void target_free(struct target *target);

/* False once the process has ended or replaced its program. */
bool target_is_alive(const struct target *target);

/* Whether the process has a seccomp filter that its runtime cannot evaluate, such as one that came through exec. */
bool target_has_unread_filter(const struct target *target);

/* Whether a process runs, and has a live profile that this user can read. */
bool target_has_profile(int pid);

/* 0, with an error, unless the word is a process id. `error` may be NULL. */
int target_parse_pid(const char *word, GError **error);
bool target_is_process_id(const char *word);

/* The path of the file that target_open_profile() would open, or NULL. The caller frees it. */
char *target_find_profile(const char *pid);
