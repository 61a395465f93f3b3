#include "tool/run/child.h"

#include "tool/base/message.h"
#include "tool/run/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A real fault in this process is delivered despite the mask, so even SIGSEGV can be blocked and forwarded. */
static sigset_t all_signals(void)
{
	sigset_t signals;

	sigfillset(&signals);
	return signals;
}

void child_prepare(struct child *child)
{
	sigset_t signals = all_signals();

	*child = (struct child){ 0 };
	sigprocmask(SIG_BLOCK, &signals, &child->given_mask);
	/* If SIGCHLD stayed ignored, the kernel would discard the child's status. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &child->given_child_action);
}

G_GNUC_NORETURN static void become_command(const struct child *child, char **command, int parent, int error_pipe)
{
	/* SIGKILL is the one fatal signal that cannot be passed on. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		raise(SIGKILL);
	sigaction(SIGCHLD, &child->given_child_action, NULL);
	sigprocmask(SIG_SETMASK, &child->given_mask, NULL);
	/* execvp() gives a file that the kernel refuses to the shell, which is right for scripts alone. */
	if (child->path && executable_is_elf(child->path))
		execv(child->path, command);
	else
		execvp(command[0], command);
	int failure = errno;

	_exit(write(error_pipe, &failure, sizeof failure) == sizeof failure ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE);
}

static int refuse_command(const struct child *child, const char *name, int failure, GError **error)
{
	if (failure == ENOENT && child->path)
		message_fail(error, "cannot execute %s: its interpreter or dynamic loader does not exist", name);
	else if (failure == ENOENT && !strchr(name, '/') && g_file_test(name, G_FILE_TEST_IS_REGULAR))
		message_fail(error, "%s: command not found; for the file in this directory, write ./%s", name, name);
	else if (failure == ENOENT)
		message_fail(error, "%s: command not found", name);
	else
		message_fail(error, "cannot execute %s: %s", name,
			     g_strerror(g_file_test(name, G_FILE_TEST_IS_DIR) ? EISDIR : failure));
	return failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

int child_start(struct child *child, char **command, GError **error)
{
	int ends[2], failure = 0, parent = getpid();

	child->parent = parent;
	child->path = g_find_program_in_path(command[0]);
	if (pipe2(ends, O_CLOEXEC) != 0)
		return refuse_command(child, command[0], errno, error);
	child->pid = fork();
	if (child->pid == 0)
		become_command(child, command, parent, ends[1]);
	if (child->pid < 0)
		failure = errno;
	close(ends[1]);
	if (child->pid > 0 && read(ends[0], &failure, sizeof failure) > 0)
		waitpid(child->pid, NULL, 0);
	close(ends[0]);
	if (failure)
		return refuse_command(child, command[0], failure, error);
	if (!child->path)
		child->path = g_canonicalize_filename(command[0], NULL);
	return 0;
}

/* The terminal signals its whole foreground group, except that a hang-up goes to the session's leader alone. */
static bool terminal_told_child(const struct child *child, const siginfo_t *signal)
{
	if (signal->si_code != SI_KERNEL || getpgid(child->pid) != getpgrp())
		return false;
	switch (signal->si_signo) {
	case SIGHUP:
	case SIGCONT:
		return getsid(0) != getpid();
	case SIGINT:
	case SIGQUIT:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
	case SIGWINCH:
		return true;
	default:
		return false;
	}
}

static void pass_on(const struct child *child, const siginfo_t *signal)
{
	/*
	 * A signal that the child sent to its parent or its own group is not meant for it, or has already reached it.
	 */
	if (terminal_told_child(child, signal) || (signal->si_code <= SI_USER && signal->si_pid == child->pid))
		return;
	if (signal->si_code == SI_QUEUE)
		sigqueue(child->pid, signal->si_signo, signal->si_value);
	else
		kill(child->pid, signal->si_signo);
}

/* Raises a signal that is blocked in this process, and lets its action happen now. */
static void raise_on_self(int number)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	sigprocmask(SIG_BLOCK, &one, NULL);
}

int child_wait(const struct child *child)
{
	sigset_t signals = all_signals();
	int asked_to_stop = 0;
	bool stopped = false;

	for (;;) {
		siginfo_t signal;
		int status = 0;

		/* As a container's first process, we inherit orphans too. */
		for (int pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
			if (pid == child->pid && (WIFEXITED(status) || WIFSIGNALED(status)))
				return status;
			if (pid == child->pid)
				stopped = WIFSTOPPED(status);
		}
		/* The shell takes the terminal back when we stop, so let the child put it in order first. */
		if (asked_to_stop && stopped) {
			raise_on_self(asked_to_stop);
			asked_to_stop = 0;
		}
		int number = sigwaitinfo(&signals, &signal);

		if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
			asked_to_stop = number;
		if (number == SIGCONT)
			asked_to_stop = 0;
		if (number > 0 && number != SIGCHLD)
			pass_on(child, &signal);
	}
}

void child_release(struct child *child)
{
	sigset_t signals = all_signals(), mask = child->given_mask;

	while (sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) > 0)
		;
	/* A closed pipe or a file size limit must end as an error of that write, not before the other outputs. */
	sigaddset(&mask, SIGPIPE);
	sigaddset(&mask, SIGXFSZ);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	g_clear_pointer(&child->path, g_free);
}

void child_reraise_signal(int wait_status)
{
	int number = WTERMSIG(wait_status);

	fflush(NULL);
	/* The core that matters is the program's, and ours would overwrite it. */
	prctl(PR_SET_DUMPABLE, 0);
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	raise_on_self(number);
	/* A container's first process cannot die of its own signal. */
	_exit(128 + number);
}
