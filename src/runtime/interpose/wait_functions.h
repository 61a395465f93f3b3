/* The functions and system calls that wait, and how each is told for how long. */
#pragma once

/* clang-format off */
/* X(symbol, form, the position of the timeout or else of a transfer's flags; 0 for none) */
#define WAIT_FUNCTIONS(X) \
	X(poll, MILLISECONDS, 2) X(__poll_chk, MILLISECONDS, 2) X(ppoll, TIMESPEC, 2) X(__ppoll_chk, TIMESPEC, 2) \
	X(epoll_wait, MILLISECONDS, 3) X(epoll_pwait, MILLISECONDS, 3) X(epoll_pwait2, TIMESPEC, 3) \
	X(select, TIMEVAL_LEFT, 4) X(pselect, TIMESPEC, 4) \
	X(nanosleep, SLEEP, 0) X(thrd_sleep, SLEEP, 0) X(clock_nanosleep, SLEEP, 2) \
	X(sleep, SECONDS, 0) X(usleep, MICROSECONDS, 0) \
	X(pause, UNTIMED, 0) X(sigsuspend, UNTIMED, 0) X(sigwaitinfo, UNTIMED, 0) X(sigtimedwait, TIMESPEC, 2) \
	X(sem_timedwait, UNTIMED, 0) X(sem_clockwait, UNTIMED, 0) X(semop, UNTIMED, 0) X(semtimedop, TIMESPEC, 3) \
	X(msgrcv, UNTIMED, 0) X(msgsnd, UNTIMED, 0) \
	X(read, RECEIVE, 0) X(__read_chk, RECEIVE, 0) X(readv, RECEIVE, 0) X(recvmsg, RECEIVE, 0) \
	X(recvmmsg, RECEIVE, 0) X(accept, RECEIVE, 0) X(accept4, RECEIVE, 0) \
	X(recv, RECEIVE, 3) X(recvfrom, RECEIVE, 3) X(__recv_chk, RECEIVE, 4) X(__recvfrom_chk, RECEIVE, 4) \
	X(write, SEND, 0) X(send, SEND, 3) X(sendto, SEND, 3) X(writev, SEND_VECTOR, 0) X(sendmsg, SEND_MESSAGE, 2) \
	X(connect, CONNECT, 0)

/* X(number, form, position): those that a program may make through syscall(). */
#define WAIT_CALLS(X) \
	X(SYS_ppoll, TIMESPEC_LEFT, 2) X(SYS_pselect6, TIMESPEC_LEFT, 4) \
	X(SYS_epoll_pwait, MILLISECONDS, 3) X(SYS_epoll_pwait2, TIMESPEC, 3) \
	X(SYS_nanosleep, SLEEP, 0) X(SYS_clock_nanosleep, SLEEP, 2) X(SYS_rt_sigtimedwait, TIMESPEC, 2) \
	X(SYS_semtimedop, TIMESPEC, 3) X(SYS_io_getevents, TIMESPEC, 4)

/* Those that newer architectures do not have. */
#define OLD_WAIT_CALLS(X) X(SYS_poll, MILLISECONDS, 2) X(SYS_epoll_wait, MILLISECONDS, 3) X(SYS_select, TIMEVAL_LEFT, 4)
/* clang-format on */
