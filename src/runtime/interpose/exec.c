/* The wrappers of all that starts a program. glibc's own versions call one another directly, so each needs one. */
#include "runtime/interpose/heritage.h"
#include "runtime/interpose/start.h"
#include "runtime/live/file.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A macro, because the copy must live in the frame that makes the call. */
#define INHERIT(environment)                                                          \
	do {                                                                          \
		start_if_needed();                                                    \
		size_t room = heritage_room(environment);                             \
                                                                                      \
		if (room)                                                             \
			(environment) = heritage_complete(environment, alloca(room)); \
	} while (0)

enum exec_form { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_DIRECTORY };

static int exec(enum exec_form form, int directory, const char *path, char *const *arguments, char *const *environment,
		int flags)
{
	struct program program = { directory, path, form == BY_SEARCH };
	int result;

	INHERIT(environment);
	api_before_exec();
	heritage_note(JOURNAL_EXEC, system_pid(), program, environment);
	live_file_remove();
	if (form == BY_PATH)
		result = NEXT(execve)(path, arguments, environment);
	else if (form == BY_SEARCH)
		result = NEXT(execvpe)(path, arguments, environment);
	else if (form == BY_DESCRIPTOR)
		result = NEXT(fexecve)(directory, arguments, environment);
	else
		result = NEXT(execveat)(directory, path, arguments, environment, flags);
	live_file_restore();
	heritage_note(JOURNAL_EXEC_FAILED, system_pid(), program, environment);
	return result;
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	return exec(BY_PATH, AT_FDCWD, path, argv, envp, 0);
}

EXPORT int execv(const char *path, char *const argv[])
{
	return exec(BY_PATH, AT_FDCWD, path, argv, environ, 0);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return exec(BY_SEARCH, AT_FDCWD, file, argv, envp, 0);
}

EXPORT int execvp(const char *file, char *const argv[])
{
	return exec(BY_SEARCH, AT_FDCWD, file, argv, environ, 0);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	return exec(BY_DESCRIPTOR, fd, "", argv, envp, 0);
}

EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
	return exec(BY_DIRECTORY, fd, path, argv, envp, flags);
}

static int exec_list(enum exec_form form, const char *path, const char *first, va_list rest, bool has_environment)
{
	size_t count = 0;
	va_list counted;

	va_copy(counted, rest);
	for (const char *argument = first; argument; argument = va_arg(counted, const char *))
		count++;
	va_end(counted);
	char *arguments[count + 1];

	arguments[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		arguments[i] = va_arg(rest, char *);
	return exec(form, AT_FDCWD, path, arguments, has_environment ? va_arg(rest, char *const *) : environ, 0);
}

#define DEFINE_EXEC_LIST(name, form, has_environment)                           \
	EXPORT int name(const char *path, const char *arg, ...)                 \
	{                                                                       \
		va_list rest;                                                   \
                                                                                \
		va_start(rest, arg);                                            \
		int result = exec_list(form, path, arg, rest, has_environment); \
                                                                                \
		va_end(rest);                                                   \
		return result;                                                  \
	}

DEFINE_EXEC_LIST(execl, BY_PATH, false)
DEFINE_EXEC_LIST(execlp, BY_SEARCH, false)
DEFINE_EXEC_LIST(execle, BY_PATH, true)

static int spawn(struct program program, pid_t *pid, const posix_spawn_file_actions_t *actions,
		 const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
	pid_t child = 0;

	INHERIT(environment);
	int error = (program.is_searched ? NEXT(posix_spawnp) : NEXT(posix_spawn))(&child, program.path, actions,
										   attributes, arguments, environment);

	if (!error && pid)
		*pid = child;
	if (!error)
		heritage_note(JOURNAL_SPAWNED, child, program, environment);
	return error;
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
		       const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
	return spawn((struct program){ AT_FDCWD, path, false }, pid, file_actions, attrp, argv, envp);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *file_actions,
			const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
	return spawn((struct program){ AT_FDCWD, file, true }, pid, file_actions, attrp, argv, envp);
}

/* system and popen start the shell with `environ`, which is not ours to change while other threads may read it. */
#define INHERIT_IN_SHELL(command)                                                 \
	do {                                                                      \
		start_if_needed();                                                \
		size_t room = (command) ? heritage_command(NULL, 0, command) : 0; \
		char *completed = room ? alloca(room) : NULL;                     \
                                                                                  \
		if (room && heritage_command(completed, room, command))           \
			(command) = completed;                                    \
	} while (0)

EXPORT int system(const char *command)
{
	INHERIT_IN_SHELL(command);
	return NEXT(system)(command);
}

EXPORT FILE *popen(const char *command, const char *modes)
{
	INHERIT_IN_SHELL(command);
	return NEXT(popen)(command, modes);
}
