#include "tool/attach/waits.h"

#include "common/newer_system_calls.h"
#include "tool/attach/task.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { ARGUMENTS = 6, NO_ARGUMENT = ARGUMENTS };

static const struct wait {
	long number;
	enum wait_kind kind;
	bool ends_with_eintr; /* on a socket: if that has a timeout. signal(7) lists these calls. */
	unsigned timeout;     /* the argument without which it resumes exactly */
	unsigned flags;       /* the argument that may have MSG_WAITALL */
} waits[] = {
#define RESUMES(name)                                                     \
	{                                                                 \
		SYS_##name, WAIT_RESUMES, false, NO_ARGUMENT, NO_ARGUMENT \
	}
#define REPEATS(name, kind, timeout, flags)            \
	{                                              \
		SYS_##name, kind, true, timeout, flags \
	}
	RESUMES(clock_nanosleep),
	RESUMES(fcntl),
	RESUMES(flock),
	RESUMES(futex),
	RESUMES(mq_timedreceive),
	RESUMES(msgrcv),
	RESUMES(nanosleep),
	RESUMES(pause),
	RESUMES(poll),
	RESUMES(ppoll),
	RESUMES(pselect6),
	RESUMES(restart_syscall),
	RESUMES(rt_sigsuspend),
	RESUMES(select),
	RESUMES(wait4),
	RESUMES(waitid),
	REPEATS(epoll_wait, WAIT_RESUMES, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(epoll_pwait, WAIT_RESUMES, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(semop, WAIT_RESUMES, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(epoll_pwait2, WAIT_RESTARTS, 3, NO_ARGUMENT),
	REPEATS(semtimedop, WAIT_RESTARTS, 3, NO_ARGUMENT),
	REPEATS(rt_sigtimedwait, WAIT_RESTARTS, 2, NO_ARGUMENT),
	REPEATS(io_getevents, WAIT_RESTARTS, 4, NO_ARGUMENT),
	REPEATS(io_uring_enter, WAIT_RESTARTS, 4, NO_ARGUMENT),
	REPEATS(accept, WAIT_RESTARTS, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(accept4, WAIT_RESTARTS, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(read, WAIT_RESTARTS, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(readv, WAIT_RESTARTS, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(recvfrom, WAIT_RESTARTS, NO_ARGUMENT, 3),
	REPEATS(recvmsg, WAIT_RESTARTS, NO_ARGUMENT, 2),
	REPEATS(connect, WAIT_OTHER, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(recvmmsg, WAIT_TRANSFER, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(write, WAIT_TRANSFER, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(writev, WAIT_TRANSFER, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(sendto, WAIT_TRANSFER, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(sendmsg, WAIT_TRANSFER, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(sendmmsg, WAIT_TRANSFER, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(sendfile, WAIT_TRANSFER, NO_ARGUMENT, NO_ARGUMENT),
	REPEATS(splice, WAIT_TRANSFER, NO_ARGUMENT, NO_ARGUMENT),
};

static const struct wait *find(long number)
{
	for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
		if (waits[i].number == number)
			return &waits[i];
	return NULL;
}

static enum wait_kind classify(long number, const uint64_t *arguments)
{
	const struct wait *wait = find(number);

	if (!wait)
		return WAIT_OTHER;
	if (wait->flags != NO_ARGUMENT && arguments[wait->flags] & MSG_WAITALL)
		return WAIT_TRANSFER;
	return wait->timeout != NO_ARGUMENT && !arguments[wait->timeout] ? WAIT_RESUMES : wait->kind;
}

/* The file has "running", or the number and the arguments. A thread that waits for a disk would not stop. */
enum wait_kind waits_of_thread(int thread, long *number)
{
	g_autofree char *call = task_read(thread, "syscall", NULL);
	g_autofree char *status = task_read(thread, "status", NULL);
	char state = *task_field(status, "State"), *rest = call;
	uint64_t arguments[ARGUMENTS];

	*number = -1;
	if (!call || (state != 'S' && state != 'R'))
		return WAIT_OTHER;
	if (g_str_has_prefix(call, "running"))
		return WAIT_NONE;
	*number = strtol(call, &rest, 10);
	for (size_t i = 0; i < ARGUMENTS; i++)
		arguments[i] = strtoull(rest, &rest, 16);
	return classify(*number, arguments);
}

bool waits_can_be_repeated(long number)
{
	return find(number) && find(number)->ends_with_eintr;
}

bool waits_is_epoll(long number)
{
	return number == SYS_epoll_wait || number == SYS_epoll_pwait;
}
