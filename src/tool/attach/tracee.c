#include "tool/attach/tracee.h"

#include "tool/attach/waits.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* The results by which the kernel knows to restart a call; see its linux/errno.h. */
enum { RESTART_SYS = 512, RESTART_NO_INTERRUPT, RESTART_NO_HANDLER, RESTART_BLOCK = 516 };
enum { SYSCALL_SIZE = 2, SYSTEM_CALL_TRAP = SIGTRAP | 0x80, MICROSECONDS_PER_MILLISECOND = 1000 };

/* With WNOWAIT the kernel keeps a signal that stopped the thread, and delivers it if the tracer dies. */
static enum tracee_stop await_stop(struct tracee *tracee)
{
	siginfo_t stop = { 0 };

	tracee->signal = 0;
	while (waitid(P_PID, (id_t)tracee->id, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL) != 0) {
		if (errno != EINTR)
			return TRACEE_GONE;
		if (g_get_monotonic_time() > tracee->deadline)
			return TRACEE_OVERDUE;
	}
	if (stop.si_code != CLD_TRAPPED) {
		waitpid(tracee->id, NULL, WNOHANG | __WALL);
		return TRACEE_GONE;
	}
	if (stop.si_status >> 8 == PTRACE_EVENT_STOP)
		return (stop.si_status & 0xff) == SIGTRAP ? TRACEE_INTERRUPTED : TRACEE_SUSPENDED;
	if (stop.si_status == SYSTEM_CALL_TRAP)
		return TRACEE_AT_SYSTEM_CALL;
	tracee->signal = stop.si_status;
	return TRACEE_SIGNALLED;
}

static uint64_t times_blocked(int thread)
{
	g_autofree char *status = task_read(thread, "status", NULL);

	return task_number(status, "voluntary_ctxt_switches");
}

/*
 * Any stop ends some waits with EINTR. With the result that it gets instead, the kernel makes the call again, unless a
 * signal handler runs first: just what would have happened.
 */
enum tracee_stop tracee_stop(struct tracee *tracee, long number)
{
	struct user_regs_struct *registers = &tracee->registers;
	uint64_t times_before = waits_is_epoll(number) ? times_blocked(tracee->id) : 0;
	gint64 asleep = times_before ? task_time_asleep(tracee->id) : 0, began = g_get_monotonic_time() - asleep;

	if (ptrace(PTRACE_SEIZE, tracee->id, NULL, GINT_TO_POINTER(PTRACE_O_TRACESYSGOOD)) != 0)
		return errno == ESRCH ? TRACEE_GONE : TRACEE_FORBIDDEN;
	ptrace(PTRACE_INTERRUPT, tracee->id, NULL, NULL);
	enum tracee_stop stop = await_stop(tracee);

	if (stop >= TRACEE_GONE || ptrace(PTRACE_GETREGS, tracee->id, NULL, registers) != 0)
		return MAX(stop, TRACEE_GONE);
	if ((long)registers->rax == -EINTR && waits_can_be_repeated((long)registers->orig_rax)) {
		registers->rax = (uint64_t)-RESTART_NO_HANDLER;
		ptrace(PTRACE_SETREGS, tracee->id, NULL, registers);
	}
	/* The stop itself is one more. */
	tracee->wait_began =
		times_before && times_blocked(tracee->id) == times_before + 1 ? began : g_get_monotonic_time();
	return stop;
}

enum tracee_stop tracee_run(struct tracee *tracee)
{
	ptrace(PTRACE_SYSCALL, tracee->id, NULL, GINT_TO_POINTER(tracee->signal));
	return await_stop(tracee);
}

enum tracee_stop tracee_interrupt(struct tracee *tracee)
{
	ptrace(PTRACE_INTERRUPT, tracee->id, NULL, NULL);
	ptrace(PTRACE_CONT, tracee->id, NULL, NULL);
	return await_stop(tracee);
}

bool tracee_is_waiting(const struct tracee *tracee)
{
	long result = -(long)tracee->registers.rax;

	return (long)tracee->registers.orig_rax >= 0 && (result == RESTART_SYS || result == RESTART_NO_INTERRUPT ||
							 result == RESTART_NO_HANDLER || result == RESTART_BLOCK);
}

/* libc's functions have no further use for the timeout's register, but code that makes its own calls may have. */
static struct user_regs_struct with_time_left(const struct tracee *tracee)
{
	struct user_regs_struct registers = tracee->registers;
	gint64 timeout = (int)registers.r10;
	gint64 waited = (g_get_monotonic_time() - tracee->wait_began) / MICROSECONDS_PER_MILLISECOND;

	if (!tracee_is_waiting(tracee))
		return registers;
	if (waits_is_epoll((long)registers.orig_rax) && timeout > 0 &&
	    dwfl_addrmodule(tracee->image->dwfl, registers.rip) == tracee->image->libc)
		registers.r10 -= (uint64_t)MIN(waited, timeout);
	if (tracee->forbids_restart && (long)registers.rax == -RESTART_BLOCK)
		registers.rax = (uint64_t)-RESTART_NO_HANDLER;
	return registers;
}

struct user_regs_struct tracee_resumed(const struct tracee *tracee)
{
	struct user_regs_struct registers = with_time_left(tracee);

	if (tracee_is_waiting(tracee)) {
		registers.rax = (long)registers.rax == -RESTART_BLOCK ? SYS_restart_syscall : registers.orig_rax;
		registers.rip -= SYSCALL_SIZE;
	}
	return registers;
}

void tracee_release(struct tracee *tracee)
{
	struct user_regs_struct registers = with_time_left(tracee);

	ptrace(PTRACE_SETREGS, tracee->id, NULL, &registers);
	ptrace(PTRACE_DETACH, tracee->id, NULL, GINT_TO_POINTER(tracee->signal));
}
