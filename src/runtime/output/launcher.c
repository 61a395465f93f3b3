#include "runtime/output/launcher.h"

#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/os/arch.h"
#include "runtime/os/open_files.h"
#include "runtime/os/seccomp.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

enum { TIMEOUT_SECONDS = 300, STATUS_NOT_FOUND = 127, CHILD_STACK = 32 << 10, MAX_VARIABLES = 256 };

struct launch {
	const char *subcommand;
	int input, errors;
};

/* What the command needs of the environment. The rest is the program's: its library path could break the command. */
static const char *const passed_on[] = {
	"PATH=",    "HOME=", "TERM=",       "FORCE_COLOR=",    "CLICOLOR",     "NO_COLOR=",
	"COLUMNS=", "LANG=", "LC_",         "TMPDIR=",         "XDG_",         "GITHUB_",
	"CI=",      "CI_",   "DEBUGINFOD_", "QEMU_LD_PREFIX=", "LSAN_OPTIONS="
};
static char *environment[MAX_VARIABLES + 1];
static size_t variable_count;

static void add_variable(char *variable)
{
	if (variable && variable_count < MAX_VARIABLES)
		environment[variable_count++] = variable;
}

/* Copied, because programs that set their title overwrite the strings. */
static void copy_environment(void)
{
	static bool is_copied;

	if (is_copied)
		return;
	is_copied = true;
	for (char **variable = process.variables; *variable; variable++)
		add_variable(*variable);
	/* That of LSAN_OPTIONS may be relative to a directory that the program leaves. */
	if (settings.output && !process_variable(process.variables, OPTION_PREFIX "OUTPUT")) {
		size_t size = sizeof OPTION_PREFIX "OUTPUT=" + strlen(settings.output);
		char *output = memory_keep(size);

		if (output)
			text_format(&(struct text){ output, .capacity = size }, OPTION_PREFIX "OUTPUT=%s",
				    settings.output);
		add_variable(output);
	}
	for (char **variable = process.environment; *variable; variable++)
		for (size_t i = 0; i < COUNT_OF(passed_on); i++)
			if (**variable == *passed_on[i] && strncmp(*variable, passed_on[i], strlen(passed_on[i])) == 0)
				add_variable(memory_keep_string(*variable));
}

void launcher_start(void)
{
	/* Under `leaktrace run`, few processes ever need it. */
	if (!process.run_directory)
		copy_environment();
}

static void move_descriptor(int from, int to)
{
	if (from < 0)
		from = system_open("/dev/null", O_RDWR, 0);
	if (from == to)
		SYSCALL(SYS_fcntl, to, F_SETFD, 0);
	else if (SYSCALL(SYS_dup3, from, to, 0) < 0)
		system_close(to);
}

static void lift_limit(int resource)
{
	struct rlimit limit = { 0 };

	SYSCALL(SYS_prlimit64, 0, resource, NULL, &limit);
	limit.rlim_cur = limit.rlim_max;
	SYSCALL(SYS_prlimit64, 0, resource, &limit, NULL);
}

/* The library may have been preloaded through a symbolic link. */
static void follow_links(struct text *path)
{
	char target[PATH_MAX] = "";

	for (int i = 0; i < 8; i++) {
		long length = SYSCALL(SYS_readlinkat, AT_FDCWD, path->data, target, sizeof target);

		if (length <= 0)
			return;
		path->length = *target == '/' ? 0 : (size_t)(strrchr(path->data, '/') + 1 - path->data);
		text_add_bytes(path, target, (size_t)length);
	}
}

static void exec_beside(struct text *library, const char *subcommand)
{
	static const char *const places[] = { BINDIR_FROM_LIBDIR, "../tool" /* in the build tree */,
					      "." /* beside a copy that `run` has made */ };
	size_t directory = (size_t)(strrchr(library->data, '/') + 1 - library->data);

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		library->length = directory;
		text_format(library, "%s/leaktrace", places[i]);
		SYSCALL(SYS_execve, library->data, ((const char *[]){ "leaktrace", subcommand, NULL }), environment);
	}
}

static void become_command(void *data)
{
	const struct launch *launch = data;
	char path[PATH_MAX];
	struct text library = TEXT_OVER(path);

	lift_limit(RLIMIT_NOFILE);
	lift_limit(RLIMIT_AS);
	/* The trace may have been given a low number that the program had closed. */
	int input = launch->input < 0 ? -1 : (int)SYSCALL(SYS_fcntl, launch->input, F_DUPFD, 3);

	move_descriptor(launch->errors, 2);
	move_descriptor(input < 0 ? launch->input : input, 0);
	move_descriptor(-1, 1);
	open_files_close_from(3);
	SYSCALL(SYS_chdir, process.directory);
	for (int signal = 1; signal <= 64; signal++)
		system_handle_signal(signal, signal == SIGPIPE ? (signal_handler *)(void *)SIG_IGN : NULL, 0, NULL);
	system_set_signal_mask(0);
	text_add(&library, process.library);
	follow_links(&library);
	exec_beside(&library, launch->subcommand);
	system_exit(STATUS_NOT_FOUND);
}

static int await(int pid)
{
	uint64_t child_signal = SIGNAL_BIT(SIGCHLD);
	int status = 0;

	/* Another thread may take the SIGCHLD, so the wait is in short slices. */
	for (int slices = 0; slices < TIMEOUT_SECONDS * 100; slices++) {
		long found = SYSCALL(SYS_wait4, pid, &status, WNOHANG, NULL);

		if (found)
			return found == pid && WIFEXITED(status) && WEXITSTATUS(status) != STATUS_NOT_FOUND
				       ? WEXITSTATUS(status)
				       : LAUNCH_FAILED;
		SYSCALL(SYS_rt_sigtimedwait, &child_signal, NULL, (&(struct timespec){ 0, 10L * MILLISECOND }),
			sizeof child_signal);
	}
	SYSCALL(SYS_kill, pid, SIGKILL);
	return LAUNCH_FAILED;
}

/* The command inherits the program's seccomp filters. If one kills it, that is only a failure to launch. */
static long spawn(struct launch *launch)
{
	static char stack[CHILD_STACK] BULKY;
	static const long needed[] = { SYS_dup3, SYS_execve, SYS_wait4 }, calls[] = { MACHINE_SPAWN_CALLS };

	for (size_t i = 0; i < COUNT_OF(needed); i++)
		if (!seccomp_allows(needed[i], (const long[6]){ 0 }))
			return -EPERM;
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (seccomp_allows(calls[i], (const long[6]){ SPAWN_FLAGS }))
			return arch_spawn(become_command, launch, stack + sizeof stack, calls[i]);
	return -EPERM;
}

int launcher_run(const char *subcommand, int input, int errors)
{
	uint64_t mask = system_set_signal_mask(UINT64_MAX);
	struct kernel_action former;

	copy_environment();
	/* If the program ignores SIGCHLD, the kernel would reap the command before its status was read. */
	system_handle_signal(SIGCHLD, NULL, 0, &former);
	long pid = spawn(&(struct launch){ subcommand, input, errors });
	int status = pid < 0 ? LAUNCH_FAILED : await((int)pid);

	/* Setting the default action once more discards a SIGCHLD that is still pending. */
	system_handle_signal(SIGCHLD, NULL, 0, NULL);
	system_restore_signal(SIGCHLD, &former);
	system_set_signal_mask(mask);
	return status;
}
