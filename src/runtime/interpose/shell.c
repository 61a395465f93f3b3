/*
 * The wrappers of system and popen. These start the shell with `environ`, so that is changed if it will not do. The
 * variables cannot go into the command instead: every user can read a command line.
 */
#include "runtime/base/lifecycle.h"
#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/base/range_set.h"
#include "runtime/base/section.h"
#include "runtime/engine/children.h"
#include "runtime/os/symbols.h"
#include "runtime/resources/mappings.h"

#include <fcntl.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct replacement {
	char **former;
	size_t size;
	char *variables[];
};

/* Guarded by the lock. A replacement stays mapped, since other threads may still be reading it. */
static struct replacement *replacement;
static unsigned running_shells;

static struct range memory_of_replacement(void)
{
	return (struct range){ (uintptr_t)replacement, (uintptr_t)replacement + replacement->size };
}

/* The scan must see the replacement, which may hold the only pointer to the program's own array. */
static void replace_environment(const struct launch *shell, size_t room)
{
	size_t size = sizeof *replacement + room;

	if (!replacement || replacement->size < size || environ == replacement->variables) {
		if (!(replacement = memory_keep(size)))
			return;
		replacement->size = size;
	}
	replacement->former = environ;
	range_set_add(&mappings, memory_of_replacement());
	environ = children_complete(shell, environ, replacement->variables);
}

static bool is_leaktraces(const char *variable)
{
	return strncmp(variable, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0 ||
	       strncmp(variable, OPTION_PREFIX, strlen(OPTION_PREFIX)) == 0;
}

/* Another thread may have changed a variable meanwhile; then the replacement is the program's environment. */
static bool is_unchanged(void)
{
	char **now = replacement->variables;

	for (char **former = replacement->former; former && *former; former++) {
		while (*now && is_leaktraces(*now))
			now++;
		if (!is_leaktraces(*former) && *now++ != *former)
			return false;
	}
	return true;
}

static NOINLINE bool before_shell(const char *command)
{
	lifecycle_start_if_needed();
	if (!command || !SECTION_ENTER())
		return false;
	struct launch shell = children_locate((struct program){ AT_FDCWD, _PATH_BSHELL });

	if (shell.rejects_library || (process.run_directory && children_obstacles()))
		children_note(JOURNAL_SPAWNED, 0, &shell, environ);
	lock_acquire();
	size_t room = children_environment_size(&shell, environ);

	if (room)
		replace_environment(&shell, room);
	running_shells++;
	lock_release();
	children_release(&shell);
	section_leave();
	return true;
}

static void after_shell(bool was_counted)
{
	if (!was_counted || !SECTION_ENTER())
		return;
	lock_acquire();
	if (!--running_shells && replacement && environ == replacement->variables && is_unchanged()) {
		environ = replacement->former;
		range_set_remove(&mappings, memory_of_replacement());
	}
	lock_release();
	section_leave();
}

EXPORT int system(const char *command)
{
	bool is_counted = before_shell(command);
	int status = NEXT(system)(command);

	after_shell(is_counted);
	return status;
}

EXPORT FILE *popen(const char *command, const char *modes)
{
	bool is_counted = before_shell(command);
	FILE *stream = NEXT(popen)(command, modes);

	after_shell(is_counted);
	return stream;
}
