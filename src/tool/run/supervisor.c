#include "tool/run/supervisor.h"

#include "common/run_protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* For processes that are just ending, and for one that is asked for its stack. */
enum { GRACE = 200 * G_TIME_SPAN_MILLISECOND, GRACE_FOR_STACK = 2 * G_TIME_SPAN_SECOND };
/* How often to look whether a run has been cut. */
enum { CUT_INTERVAL = 2 * G_TIME_SPAN_MILLISECOND };

struct supervisor {
	const struct supervisor_setup *setup;
	const char *directory;
	const struct journal_header *journal;
	int socket, child_signals;
	bool is_socket_closed;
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

	if (left <= 0 || self->is_socket_closed)
		return false;
	poll(events, G_N_ELEMENTS(events), (int)MIN(left / G_TIME_SPAN_MILLISECOND + 1, G_MAXINT));
	self->is_socket_closed = events[1].revents;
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
	int pid = self->journal->injected_pid;
	int64_t deadline = g_get_monotonic_time() + GRACE_FOR_STACK;

	if (pid > 0 && pid != getpid() && is_descendant(pid) && kill(pid, SIGABRT) == 0)
		while (reap(self) && kill(pid, 0) == 0 && g_get_monotonic_time() < deadline && !self->is_socket_closed)
			wait_for_event(self, g_get_monotonic_time() + GRACE / 10);
}

/* A file is opened anew, so that runs at the same time do not share a position. */
static int open_input(const struct supervisor_setup *setup, const struct launch *launch)
{
	int input = launch || setup->input_offset < 0 ? -1 : open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC);

	if (input < 0)
		return open("/dev/null", O_RDONLY | O_CLOEXEC);
	lseek(input, setup->input_offset, SEEK_SET);
	return input;
}

/* Only the first run writes files. */
static char **environment_for(const struct supervisor *self, const struct supervisor_order *order)
{
	static const char *const outputs[] = { OPTION_PREFIX "OUTPUT", OPTION_PREFIX "DIR", OPTION_PREFIX "EVENTS",
					       OPTION_PREFIX "PROFILE", OPTION_PREFIX "LIVE" };
	char **variables = g_strdupv(order->launch ? order->launch->variables : environ);
	g_autofree char *pid = g_strdup_printf("%d", getpid());
	g_autofree char *key = g_strdup_printf("%" PRIx64, order->key);

	variables = g_environ_setenv(variables, RUN_VARIABLE, self->directory, true);
	if (g_environ_getenv(variables, RUN_PARENT_VARIABLE))
		variables = g_environ_setenv(variables, RUN_PARENT_VARIABLE, pid, true);
	if (order->key)
		variables = g_environ_setenv(variables, OPTION_PREFIX "INJECT", key, true);
	for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
		variables = g_environ_unsetenv(variables, outputs[i]);
	for (char **variable = self->setup->variables; variable && *variable; variable += 2)
		variables = g_environ_setenv(variables, variable[0], variable[1], true);
	return variables;
}

/* posix_spawn can change the directory itself only since glibc 2.29. The supervisor has no other thread. */
static int spawn_launch(int *pid, const struct launch *launch, const posix_spawn_file_actions_t *actions,
			const posix_spawnattr_t *attributes, char **variables)
{
	int previous = open(".", O_PATH | O_CLOEXEC);

	if (previous < 0)
		return errno;
	int failure = chdir(launch->directory) == 0
			      ? posix_spawn(pid, launch->executable, actions, attributes, launch->arguments, variables)
			      : errno;

	if (fchdir(previous) != 0)
		_exit(EXIT_FAILURE);
	close(previous);
	return failure;
}

static int spawn(const struct supervisor *self, const struct supervisor_order *order)
{
	const struct supervisor_setup *setup = self->setup;
	const struct launch *launch = order->launch;
	g_auto(GStrv) variables = environment_for(self, order);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int pid = 0, input = open_input(setup, launch);

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	int failure = launch ? spawn_launch(&pid, launch, &actions, &attributes, variables)
			     : posix_spawn(&pid, setup->path, &actions, &attributes, setup->command, variables);

	/* As in the first run, a script without an interpreter is the shell's. */
	if (failure == ENOEXEC && !launch) {
		g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

		g_strv_builder_add(builder, "/bin/sh");
		g_strv_builder_add(builder, setup->path);
		for (char **argument = setup->command + 1; *argument; argument++)
			g_strv_builder_add(builder, *argument);
		g_auto(GStrv) command = g_strv_builder_end(builder);

		failure = posix_spawn(&pid, command[0], &actions, &attributes, command, variables);
	}
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	close(input);
	return failure ? 0 : pid;
}

static void wait_for_command(struct supervisor *self, int64_t deadline)
{
	bool may_be_cut = self->journal->purpose == PURPOSE_END_WITH_TEST;

	while (reap(self) && !self->command_has_ended && self->journal->cut != CUT_DONE && !self->is_socket_closed &&
	       g_get_monotonic_time() < deadline)
		wait_for_event(self, may_be_cut ? g_get_monotonic_time() + CUT_INTERVAL : deadline);
}

static void run_once(struct supervisor *self, const struct supervisor_order *order)
{
	struct supervisor_result *result = &self->result;
	int64_t start = g_get_monotonic_time();

	*result = (struct supervisor_result){ spawn(self, order) };
	self->command_has_ended = !result->pid;
	wait_for_command(self, start + order->time_limit);
	result->duration = g_get_monotonic_time() - start;
	result->is_cut = self->journal->cut == CUT_DONE;
	result->has_timed_out = !self->command_has_ended && !result->is_cut;
	if (result->has_timed_out && !self->is_socket_closed)
		ask_for_stack(self);
	for (int64_t deadline = g_get_monotonic_time() + GRACE;
	     !result->has_timed_out && !result->is_cut && reap(self) && wait_for_event(self, deadline);)
		;
	end_all(self);
	result->has_injected = self->journal->injected_pid;
}

static const struct journal_header *map_journal(const char *directory)
{
	g_autofree char *path = g_build_filename(directory, RUN_JOURNAL, NULL);
	int journal = open(path, O_RDONLY | O_CLOEXEC);
	void *header = mmap(NULL, JOURNAL_HEADER_SIZE, PROT_READ, MAP_SHARED, journal, 0);

	if (header == MAP_FAILED)
		_exit(1);
	close(journal);
	return header;
}

void supervisor_serve(const struct supervisor_setup *setup, const char *directory, int socket)
{
	sigset_t children;
	int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	struct supervisor self = { setup, directory, map_journal(directory), socket,
				   signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK) };

	setsid();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	dup2(nothing, STDOUT_FILENO);
	dup2(nothing, STDERR_FILENO);
	for (struct supervisor_order order; read(socket, &order, sizeof order) == sizeof order;) {
		run_once(&self, &order);
		if (write(socket, &self.result, sizeof self.result) != sizeof self.result)
			break;
	}
	_exit(0);
}
