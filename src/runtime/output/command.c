#include "runtime/output/command.h"

#include "runtime/base/process.h"
#include "runtime/os/system.h"
#include "runtime/os/write_guard.h"
#include "runtime/output/launcher.h"
#include "runtime/output/standard_error.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int command_output(void)
{
	return process.run_directory ? STDERR_FILENO : standard_error_find();
}

void command_print(struct text *line)
{
	struct write_guard guard = write_guard_begin();

	/* In the place of the NUL, so that there is always room, and one write does. */
	line->data[line->length] = '\n';
	system_write(command_output(), line->data, line->length + 1);
	line->data[line->length] = '\0';
	write_guard_end(guard);
}

int command_open_trace(void)
{
	return (int)SYSCALL(SYS_memfd_create, "leaktrace", MFD_CLOEXEC);
}

/* Waiting for the command swallows SIGCHLD, also that of a child of the program's own. */
static void repeat_child_signal(void)
{
	siginfo_t child = { 0 };

	if (SYSCALL(SYS_waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT, NULL) == 0 && child.si_pid &&
	    SYSCALL(SYS_rt_sigqueueinfo, process.pid, SIGCHLD, &child) != 0)
		SYSCALL(SYS_kill, process.pid, SIGCHLD);
}

bool command_run_on_trace(const char *subcommand, int trace)
{
	SYSCALL(SYS_lseek, trace, 0, SEEK_SET);
	int status = launcher_run(subcommand, trace, command_output());

	repeat_child_signal();
	return status == 0;
}
