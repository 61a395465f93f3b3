/* The wrappers of all that starts a program. glibc's own versions call one another directly, so each needs one. */
#include "runtime/base/lifecycle.h"
#include "runtime/engine/children.h"
#include "runtime/engine/tracking.h"
#include "runtime/os/glibc.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* A macro, because the copy must live in the frame that makes the call. */
#define INHERIT(launch, environment)                                                          \
	do {                                                                                  \
		size_t room = children_environment_size(launch, environment);                 \
                                                                                              \
		if (room)                                                                     \
			(environment) = children_complete(launch, environment, alloca(room)); \
	} while (0)

enum exec_form { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_DIRECTORY };

static int exec(enum exec_form form, int directory, const char *path, char *const *arguments, char *const *environment,
		int flags)
{
	lifecycle_start_if_needed();
	struct launch launch = children_locate((struct program){ directory, path, form == BY_SEARCH });
	int result;

	INHERIT(&launch, environment);
	lifecycle_before_exec();
	children_note(JOURNAL_EXEC, system_pid(), &launch, environment);
	children_release(&launch);
	/* The parent of a vfork child goes on with this memory. */
	const struct seccomp_filter *filters = atomic_exchange(&local.vfork_filters, NULL);

	if (form == BY_PATH)
		result = NEXT(execve)(path, arguments, environment);
	else if (form == BY_SEARCH)
		result = NEXT(execvpe)(path, arguments, environment);
	else if (form == BY_DESCRIPTOR)
		result = NEXT(fexecve)(directory, arguments, environment);
	else
		result = (int)NEXT(syscall)(SYS_execveat, directory, path, arguments, environment, flags);
	local.vfork_filters = filters;
	lifecycle_after_failed_exec();
	children_note(JOURNAL_EXEC_FAILED, system_pid(), &launch, environment);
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

/* posix_spawn and its variants. They give a pid, or a descriptor for the process. */
typedef int spawn_function(int *child, const char *path, const posix_spawn_file_actions_t *actions,
			   const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]);

static int pid_of_descriptor(int descriptor)
{
	int (*ask)(int) = symbols_next("pidfd_getpid").address;
	int former_error = errno, pid = ask ? ask(descriptor) : 0;

	errno = former_error;
	return pid > 0 ? pid : 0;
}

/* Before glibc 2.39 there is no pidfd_spawn. Whoever finds ours gets the answer that an old kernel would cause. */
#define DEFINE_SPAWN(name, is_searched, gives_descriptor)                                                           \
	EXPORT spawn_function wrapped_##name __asm__(#name);                                                        \
	int wrapped_##name(int *child, const char *path, const posix_spawn_file_actions_t *actions,                 \
			   const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) \
	{                                                                                                           \
		static void *_Atomic cache;                                                                         \
		spawn_function *real = symbols_cached_next(&cache, #name);                                          \
                                                                                                                    \
		return real ? spawn((struct spawner){ real, is_searched, gives_descriptor }, child, path, actions,  \
				    attributes, arguments, environment)                                             \
			    : ENOSYS;                                                                               \
	}

struct spawner {
	spawn_function *function;
	bool is_searched, gives_descriptor;
};

static int spawn(struct spawner spawner, int *result, const char *path, const posix_spawn_file_actions_t *actions,
		 const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
	int unwanted = 0, *child = result || spawner.gives_descriptor ? result : &unwanted;

	lifecycle_start_if_needed();
	struct program program = { AT_FDCWD, path, spawner.is_searched };

	glibc_spawn_directory(actions, &program.directory, &program.folder);
	struct launch launch = children_locate(program);

	INHERIT(&launch, environment);
	int error = spawner.function(child, path, actions, attributes, arguments, environment);

	if (!error) {
		int pid = !child ? 0 : spawner.gives_descriptor ? pid_of_descriptor(*child) : *child;

		children_note(JOURNAL_SPAWNED, pid, &launch, environment);
		tracking_create_child(spawner.gives_descriptor ? FUNCTION_PIDFD_SPAWN : FUNCTION_POSIX_SPAWN, pid);
	}
	children_release(&launch);
	return error;
}

DEFINE_SPAWN(posix_spawn, false, false)
DEFINE_SPAWN(posix_spawnp, true, false)
DEFINE_SPAWN(pidfd_spawn, false, true)
DEFINE_SPAWN(pidfd_spawnp, true, true)
