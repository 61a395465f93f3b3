#include "tool/run/supervisor.h"

#include "common/run_protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* For processes that are just ending, and for one that is asked for its stack. */
enum { GRACE = 200 * G_TIME_SPAN_MILLISECOND, GRACE_FOR_STACK = 2 * G_TIME_SPAN_SECOND };

struct supervisor {
	const struct supervisor_setup *setup;
	const char *directory;
	int socket, child_signals;
	bool is_dismissed;
	struct supervisor_result result;
	bool command_has_ended;
};

/* The parent of a process, or 0. Its name comes first in that file, and may hold anything. */
static int parent_of(int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
	g_autofree char *text = NULL;
	const char *end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;

	return end && strlen(end) > strlen(") S ") ? (int)strtol(end + strlen(") S "), NULL, 10) : 0;
}

static bool is_descendant(int pid)
{
	while (pid > 1 && pid != getpid())
		pid = parent_of(pid);
	return pid == getpid();
}

/* Returns whether any child is left. */
static bool reap(struct supervisor *self)
{
	int status = 0, pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == self->result.pid) {
			self->result.wait_status = status;
			self->command_has_ended = true;
		}
	}
	return pid == 0;
}

/* Returns false at the deadline, or once the socket is closed. */
static bool wait_for_event(struct supervisor *self, int64_t deadline)
{
	struct pollfd events[] = { { self->child_signals, POLLIN }, { self->socket, POLLIN } };
	int64_t left = deadline - g_get_monotonic_time();
	struct signalfd_siginfo signal;

	if (left <= 0 || self->is_dismissed)
		return false;
	poll(events, G_N_ELEMENTS(events), (int)MIN(left / G_TIME_SPAN_MILLISECOND + 1, G_MAXINT));
	self->is_dismissed = events[1].revents;
	while (read(self->child_signals, &signal, sizeof signal) > 0)
		;
	return true;
}

/* A child's id is ours until it is reaped. Its own children become ours as it dies. */
static void end_all(struct supervisor *self)
{
	if (!self->command_has_ended)
		kill(-self->result.pid, SIGKILL);
	while (reap(self)) {
		g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
		siginfo_t ended;
		bool any = false;

		for (const char *name; processes && (name = g_dir_read_name(processes));) {
			int pid = (int)strtol(name, NULL, 10);

			if (pid > 0 && parent_of(pid) == getpid())
				any |= kill(pid, SIGKILL) == 0;
		}
		if (!any && self->command_has_ended)
			return;
		waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT);
	}
}

/* The process in which a call has failed shows where it hangs, as it would for a crash. */
static void ask_for_stack(struct supervisor *self)
{
	g_autofree char *path = g_build_filename(self->directory, RUN_JOURNAL, NULL);
	struct journal_header header = { 0 };
	int journal = open(path, O_RDONLY | O_CLOEXEC);
	int64_t deadline = g_get_monotonic_time() + GRACE_FOR_STACK;

	if (journal >= 0 && read(journal, &header, sizeof header) == sizeof header && header.injected_pid > 0 &&
	    is_descendant(header.injected_pid) && kill(header.injected_pid, SIGABRT) == 0)
		while (reap(self) && kill(header.injected_pid, 0) == 0 && g_get_monotonic_time() < deadline &&
		       !self->is_dismissed)
			wait_for_event(self, g_get_monotonic_time() + GRACE / 10);
	if (journal >= 0)
		close(journal);
}

/* A file is opened anew, so that runs at the same time do not share a position. */
static int open_input(const struct supervisor_setup *setup)
{
	int input = setup->input_offset < 0 ? -1 : open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC);

	if (input < 0)
		return open("/dev/null", O_RDONLY | O_CLOEXEC);
	lseek(input, setup->input_offset, SEEK_SET);
	return input;
}

static int spawn(const struct supervisor_setup *setup)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int pid = 0, input = open_input(setup);

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	int failure = posix_spawn(&pid, setup->path, &actions, &attributes, setup->command, environ);

	/* As in the first run, a script without an interpreter is the shell's. */
	if (failure == ENOEXEC) {
		g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

		g_strv_builder_add(builder, "/bin/sh");
		g_strv_builder_add(builder, setup->path);
		for (char **argument = setup->command + 1; *argument; argument++)
			g_strv_builder_add(builder, *argument);
		g_auto(GStrv) command = g_strv_builder_end(builder);

		failure = posix_spawn(&pid, command[0], &actions, &attributes, command, environ);
	}
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	close(input);
	return failure ? 0 : pid;
}

static void run_once(struct supervisor *self, int64_t time_limit)
{
	int64_t start = g_get_monotonic_time();

	self->result = (struct supervisor_result){ spawn(self->setup) };
	self->command_has_ended = !self->result.pid;
	while (reap(self) && !self->command_has_ended && wait_for_event(self, start + time_limit))
		;
	self->result.duration = g_get_monotonic_time() - start;
	self->result.has_timed_out = !self->command_has_ended;
	if (self->result.has_timed_out)
		ask_for_stack(self);
	for (int64_t deadline = g_get_monotonic_time() + GRACE;
	     !self->result.has_timed_out && reap(self) && wait_for_event(self, deadline);)
		;
	end_all(self);
}

static void set_environment(const struct supervisor_setup *setup, const char *directory)
{
	g_autofree char *pid = g_strdup_printf("%d", getpid());

	g_setenv(RUN_VARIABLE, directory, true);
	if (g_getenv(RUN_PARENT_VARIABLE))
		g_setenv(RUN_PARENT_VARIABLE, pid, true);
	for (char **variable = setup->variables; variable && *variable; variable++)
		if (strchr(*variable, '='))
			putenv(*variable);
		else
			unsetenv(*variable);
}

void supervisor_serve(const struct supervisor_setup *setup, const char *directory, int socket)
{
	sigset_t children;
	int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	struct supervisor self = { setup, directory, socket, signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK) };

	setsid();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	dup2(nothing, STDOUT_FILENO);
	dup2(nothing, STDERR_FILENO);
	set_environment(setup, directory);
	for (int64_t time_limit; read(socket, &time_limit, sizeof time_limit) == sizeof time_limit;) {
		run_once(&self, time_limit);
		if (write(socket, &self.result, sizeof self.result) != sizeof self.result)
			break;
	}
	_exit(0);
}
