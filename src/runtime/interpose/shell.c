/*
 * The wrappers of system and popen. These start the shell with `environ`, so that is changed if it will not do. The
 * variables cannot go into the command instead: every user can read a command line.
 */
#include "runtime/interpose/heritage.h"
#include "runtime/interpose/start.h"
#include "runtime/os/memory.h"
#include "runtime/os/process.h"
#include "runtime/os/section.h"
#include "runtime/os/symbols.h"
#include "runtime/record/mappings.h"

#include <fcntl.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/single_threaded.h>
#include <unistd.h>

struct replacement {
	char **former;
	size_t size;
	char *variables[];
};

/* The scan must see it, since it may hold the only pointer to the program's own array. */
static struct replacement *replace_environment(const struct launch *shell, size_t room)
{
	struct replacement *replacement = memory_map(sizeof *replacement + room);

	if (replacement) {
		*replacement = (struct replacement){ environ, sizeof *replacement + room };
		range_set_add(&mappings,
			      (struct range){ (uintptr_t)replacement, (uintptr_t)replacement + replacement->size });
		environ = heritage_complete(shell, environ, replacement->variables);
	}
	return replacement;
}

static NOINLINE struct replacement *before_shell(const char *command)
{
	struct replacement *replacement = NULL;
	struct launch shell;

	start_if_needed();
	if (!command)
		return NULL;
	heritage_locate(&shell, (struct program){ AT_FDCWD, _PATH_BSHELL });
	size_t room = heritage_room(&shell, environ);

	if (shell.rejects_library || (process.run_directory && heritage_obstacles()))
		heritage_note(JOURNAL_SPAWNED, 0, &shell, environ);
	if (room && SECTION_ENTER()) {
		replacement = replace_environment(&shell, room);
		section_leave();
	}
	return replacement;
}

/* Other threads may be reading the replacement, or counting on it for a shell of their own; then it stays. */
static void after_shell(struct replacement *replacement)
{
	if (!replacement || !__libc_single_threaded || environ != replacement->variables || !SECTION_ENTER())
		return;
	environ = replacement->former;
	range_set_remove(&mappings,
			 (struct range){ (uintptr_t)replacement, (uintptr_t)replacement + replacement->size });
	memory_unmap(replacement, replacement->size);
	section_leave();
}

EXPORT int system(const char *command)
{
	struct replacement *replacement = before_shell(command);
	int status = NEXT(system)(command);

	after_shell(replacement);
	return status;
}

EXPORT FILE *popen(const char *command, const char *modes)
{
	struct replacement *replacement = before_shell(command);
	FILE *stream = NEXT(popen)(command, modes);

	after_shell(replacement);
	return stream;
}
