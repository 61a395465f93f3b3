/*
 * The environment that a child must have, to be checked under `leaktrace run` or to start at all, and the record
 * that it was started.
 * It may run in a vfork child, so it keeps no memory.
 */
#pragma once

#include "common/run_protocol.h"

struct program {
	int directory; /* what a relative path is relative to; the file itself if the path is empty */
	const char *path;
	bool is_searched;   /* in PATH */
	const char *folder; /* if not NULL, a relative path lies in this, which is itself relative to `directory` */
};

/* A program whose file has been found. */
struct launch {
	char *path;           /* absolute; empty if that cannot be told */
	bool rejects_library; /* see common/program_file.h */
};

void children_start(void);
/*
 * The path is mapped, since the caller's stack may be small. Release it before an exec: after vfork, the mapping would
 * stay in the parent.
 */
struct launch children_locate(struct program program);
void children_release(struct launch *launch);

/* The bytes that children_complete() needs; 0 if the environment will do as it is. */
size_t children_environment_size(const struct launch *launch, char *const *environment);
/* A copy of the environment with the preload and the options put back, or with the preload taken out. */
char **children_complete(const struct launch *launch, char *const *environment, void *room);

/* Why the runtime would not start in a program that is started now, as a set of enum journal_flag. */
unsigned children_obstacles(void);
/* Notes in the journal that `pid` starts, or has started, a program with this environment. A pid of 0 is unknown. */
void children_note(enum journal_event event, int pid, const struct launch *launch, char *const *environment);
