/* The functions of libc's that create or dispose of a resource, and what each one does. */
#pragma once

/* clang-format off */
/*
 * X(symbol, function, after) is one that has a wrapper which calls `after` once the call has returned. `function` is its
 * row in common/resource_functions.h, where its stack is recorded.
 */
#define DESCRIPTOR_FUNCTIONS(X) \
	X(open, OPEN, opened) X(open64, OPEN, opened) X(__open, OPEN, opened) X(__open64, OPEN, opened) \
	X(__open_2, OPEN, opened) X(__open64_2, OPEN, opened) \
	X(openat, OPENAT, opened) X(openat64, OPENAT, opened) \
	X(__openat_2, OPENAT, opened) X(__openat64_2, OPENAT, opened) \
	X(creat, CREAT, opened) X(creat64, CREAT, opened) X(open_by_handle_at, OPEN_BY_HANDLE_AT, opened) \
	X(mkstemp, MKSTEMP, opened) X(mkstemp64, MKSTEMP, opened) \
	X(mkostemp, MKOSTEMP, opened) X(mkostemp64, MKOSTEMP, opened) \
	X(mkstemps, MKSTEMPS, opened) X(mkstemps64, MKSTEMPS, opened) \
	X(mkostemps, MKOSTEMPS, opened) X(mkostemps64, MKOSTEMPS, opened) \
	X(shm_open, SHM_OPEN, opened) X(mq_open, MQ_OPEN, opened) X(__mq_open_2, MQ_OPEN, opened) \
	X(memfd_create, MEMFD_CREATE, opened) X(posix_openpt, POSIX_OPENPT, opened) X(getpt, GETPT, opened) \
	X(openpty, OPENPTY, opened_terminal) X(login_tty, LOGIN_TTY, took_terminal) \
	X(socket, SOCKET, opened) X(socketpair, SOCKETPAIR, opened_sockets) \
	X(accept, ACCEPT, opened) X(accept4, ACCEPT4, opened) \
	X(recvmsg, RECVMSG, received) X(recvmmsg, RECVMMSG, received_several) \
	X(pipe, PIPE, opened_pipe) X(__pipe, PIPE, opened_pipe) X(pipe2, PIPE2, opened_pipe) \
	X(dup, DUP, opened) X(dup2, DUP2, replaced) X(__dup2, DUP2, replaced) X(dup3, DUP3, replaced) \
	X(fcntl, FCNTL, controlled) X(fcntl64, FCNTL, controlled) X(__fcntl, FCNTL, controlled) \
	X(eventfd, EVENTFD, opened) X(timerfd_create, TIMERFD_CREATE, opened) X(signalfd, SIGNALFD, opened_if_new) \
	X(epoll_create, EPOLL_CREATE, opened) X(epoll_create1, EPOLL_CREATE1, opened) \
	X(inotify_init, INOTIFY_INIT, opened) X(inotify_init1, INOTIFY_INIT1, opened) \
	X(fanotify_init, FANOTIFY_INIT, opened) X(pidfd_open, PIDFD_OPEN, opened) X(pidfd_getfd, PIDFD_GETFD, opened) \
	X(pidfd_spawn, PIDFD_SPAWN, opened_at_first) X(pidfd_spawnp, PIDFD_SPAWN, opened_at_first) \
	X(fsopen, FSOPEN, opened) X(fsmount, FSMOUNT, opened) X(fspick, FSPICK, opened) X(open_tree, OPEN_TREE, opened) \
	X(fopen, FOPEN, opened_file) X(fopen64, FOPEN, opened_file) X(fdopen, FDOPEN, adopted) \
	X(freopen, FREOPEN, reopened_file) X(freopen64, FREOPEN, reopened_file) \
	X(tmpfile, TMPFILE, opened_file) X(tmpfile64, TMPFILE, opened_file) \
	X(popen, POPEN, opened_file) X(setmntent, SETMNTENT, opened_file) \
	X(fmemopen, FMEMOPEN, opened_memory) \
	X(open_memstream, OPEN_MEMSTREAM, opened_memory) X(open_wmemstream, OPEN_WMEMSTREAM, opened_memory) \
	X(opendir, OPENDIR, opened_directory) X(fdopendir, FDOPENDIR, adopted)

#define CHILD_FUNCTIONS(X) \
	X(fork, FORK, forked) X(__fork, FORK, forked) \
	X(wait, FORK, waited) X(__wait, FORK, waited) X(waitpid, FORK, waited) X(__waitpid, FORK, waited) \
	X(wait3, FORK, waited) X(wait4, FORK, waited) X(waitid, FORK, waited_by_id)

/* X(symbol, function, around) is one whose wrapper leaves the call itself to `around`. */
#define CLOSING_FUNCTIONS(X) \
	X(close, CLOSE, close_descriptor) X(__close, CLOSE, close_descriptor) X(mq_close, MQ_CLOSE, close_descriptor) \
	X(close_range, CLOSE_RANGE, close_several) X(closefrom, CLOSEFROM, close_several) \
	X(fclose, FCLOSE, close_stream) X(pclose, PCLOSE, close_stream) X(endmntent, ENDMNTENT, close_stream) \
	X(closedir, CLOSEDIR, close_stream)

#define THREAD_FUNCTIONS(X) \
	X(pthread_create, PTHREAD_CREATE, start_thread) X(thrd_create, THRD_CREATE, start_thread) \
	X(pthread_join, PTHREAD_CREATE, release_thread) X(pthread_tryjoin_np, PTHREAD_CREATE, release_thread) \
	X(pthread_timedjoin_np, PTHREAD_CREATE, release_thread) X(pthread_clockjoin_np, PTHREAD_CREATE, release_thread) \
	X(pthread_detach, PTHREAD_CREATE, release_thread) \
	X(thrd_join, THRD_CREATE, release_thread) X(thrd_detach, THRD_CREATE, release_thread)

/* X(number, function, after): the system calls that a program may make through syscall() to get a descriptor. */
#define DESCRIPTOR_CALLS(X) \
	X(SYS_openat, OPENAT, opened) X(SYS_openat2, SYSCALL, opened) X(SYS_open_by_handle_at, OPEN_BY_HANDLE_AT, opened) \
	X(SYS_memfd_create, MEMFD_CREATE, opened) X(SYS_socket, SOCKET, opened) \
	X(SYS_socketpair, SOCKETPAIR, opened_sockets) X(SYS_accept, ACCEPT, opened) X(SYS_accept4, ACCEPT4, opened) \
	X(SYS_recvmsg, RECVMSG, received) X(SYS_recvmmsg, RECVMMSG, received_several) X(SYS_pipe2, PIPE2, opened_pipe) \
	X(SYS_dup, DUP, opened) X(SYS_dup3, DUP3, replaced) X(SYS_fcntl, FCNTL, controlled) \
	X(SYS_eventfd2, EVENTFD, opened) X(SYS_timerfd_create, TIMERFD_CREATE, opened) \
	X(SYS_signalfd4, SIGNALFD, opened_if_new) X(SYS_epoll_create1, EPOLL_CREATE1, opened) \
	X(SYS_inotify_init1, INOTIFY_INIT1, opened) X(SYS_pidfd_open, PIDFD_OPEN, opened) \
	X(SYS_pidfd_getfd, PIDFD_GETFD, opened) X(SYS_io_uring_setup, SYSCALL, opened) \
	X(SYS_userfaultfd, SYSCALL, opened) X(SYS_perf_event_open, SYSCALL, opened)

/* Those that newer architectures do not have. */
#define OLD_DESCRIPTOR_CALLS(X) \
	X(SYS_open, OPEN, opened) X(SYS_creat, CREAT, opened) X(SYS_pipe, PIPE, opened_pipe) X(SYS_dup2, DUP2, replaced)
/* clang-format on */
