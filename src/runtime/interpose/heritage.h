/*
 * What a program that is started under `leaktrace run` must inherit to be checked, and the record that it was started.
 * It may run in a vfork child, so it uses no memory but the caller's stack.
 */
#pragma once

#include "common/run_protocol.h"
#include "runtime/os/compiler.h"

struct program {
	int directory; /* what a relative path is relative to; the file itself if the path is empty */
	const char *path;
	bool is_searched; /* in PATH */
};

void heritage_start(void);

/* The bytes that heritage_complete() needs; 0 if the environment will do as it is. */
size_t heritage_room(char *const *environment);

/* A copy of the environment with the preload and the options put back. */
char **heritage_complete(char *const *environment, void *room);

/*
 * The same for a command that a shell will run with `environ`: writes one that puts them back and runs the first.
 * Returns the size that this takes, or 0 if there is no need.
 */
size_t heritage_command(char *buffer, size_t capacity, const char *command);

/* Notes in the journal that `pid` starts, or has started, a program with this environment. */
void heritage_note(enum journal_event event, int pid, struct program program, char *const *environment);
