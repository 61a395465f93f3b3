/*
 * The functions that the stack of a resource or a failed call can end in. They are rows of HEAP_FUNCTION_TABLE, so a
 * trace stores their positions too. A function's 64-bit and fortified aliases share its row.
 */
#pragma once

#define RESOURCE_FUNCTION(OTHER, id, ...) RESOURCE_FUNCTION_ROW(OTHER, id, __VA_ARGS__, )
#define RESOURCE_FUNCTION_ROW(OTHER, id, name, ...) OTHER(id, name, FAMILY_MALLOC, CALL_NONE, __VA_ARGS__)

/* clang-format off */
#define RESOURCE_FUNCTION_TABLE(X) \
	RESOURCE_FUNCTION(X, OPEN, "open") RESOURCE_FUNCTION(X, OPENAT, "openat") \
	RESOURCE_FUNCTION(X, CREAT, "creat") RESOURCE_FUNCTION(X, OPEN_BY_HANDLE_AT, "open_by_handle_at") \
	RESOURCE_FUNCTION(X, MKSTEMP, "mkstemp", "mkstemp", "open") RESOURCE_FUNCTION(X, MKOSTEMP, "mkostemp", "mkostemp", "open") \
	RESOURCE_FUNCTION(X, MKSTEMPS, "mkstemps", "mkstemps", "open") RESOURCE_FUNCTION(X, MKOSTEMPS, "mkostemps", "mkostemps", "open") \
	RESOURCE_FUNCTION(X, SHM_OPEN, "shm_open", "shm_open", "open") RESOURCE_FUNCTION(X, MQ_OPEN, "mq_open") \
	RESOURCE_FUNCTION(X, MEMFD_CREATE, "memfd_create") RESOURCE_FUNCTION(X, POSIX_OPENPT, "posix_openpt", "posix_openpt", "open") \
	RESOURCE_FUNCTION(X, GETPT, "getpt", "getpt", "open") RESOURCE_FUNCTION(X, OPENPTY, "openpty", "openpty", "open") \
	RESOURCE_FUNCTION(X, SOCKET, "socket") RESOURCE_FUNCTION(X, SOCKETPAIR, "socketpair") \
	RESOURCE_FUNCTION(X, ACCEPT, "accept") RESOURCE_FUNCTION(X, ACCEPT4, "accept4") \
	RESOURCE_FUNCTION(X, RECVMSG, "recvmsg") RESOURCE_FUNCTION(X, RECVMMSG, "recvmmsg") \
	RESOURCE_FUNCTION(X, PIPE, "pipe") RESOURCE_FUNCTION(X, PIPE2, "pipe2") \
	RESOURCE_FUNCTION(X, DUP, "dup") RESOURCE_FUNCTION(X, DUP2, "dup2") \
	RESOURCE_FUNCTION(X, DUP3, "dup3") RESOURCE_FUNCTION(X, FCNTL, "fcntl") \
	RESOURCE_FUNCTION(X, EVENTFD, "eventfd") RESOURCE_FUNCTION(X, TIMERFD_CREATE, "timerfd_create") \
	RESOURCE_FUNCTION(X, SIGNALFD, "signalfd") RESOURCE_FUNCTION(X, EPOLL_CREATE, "epoll_create") \
	RESOURCE_FUNCTION(X, EPOLL_CREATE1, "epoll_create1") RESOURCE_FUNCTION(X, INOTIFY_INIT, "inotify_init") \
	RESOURCE_FUNCTION(X, INOTIFY_INIT1, "inotify_init1") RESOURCE_FUNCTION(X, FANOTIFY_INIT, "fanotify_init") \
	RESOURCE_FUNCTION(X, PIDFD_OPEN, "pidfd_open") RESOURCE_FUNCTION(X, PIDFD_GETFD, "pidfd_getfd") \
	RESOURCE_FUNCTION(X, FSOPEN, "fsopen") RESOURCE_FUNCTION(X, FSMOUNT, "fsmount") \
	RESOURCE_FUNCTION(X, FSPICK, "fspick") RESOURCE_FUNCTION(X, OPEN_TREE, "open_tree") \
	RESOURCE_FUNCTION(X, SYSCALL, "syscall") RESOURCE_FUNCTION(X, CLOSE, "close") \
	RESOURCE_FUNCTION(X, CLOSE_RANGE, "close_range") RESOURCE_FUNCTION(X, CLOSEFROM, "closefrom") \
	RESOURCE_FUNCTION(X, MQ_CLOSE, "mq_close") RESOURCE_FUNCTION(X, LOGIN_TTY, "login_tty", "login_tty", "close") \
	RESOURCE_FUNCTION(X, FOPEN, "fopen", "fopen", "open") RESOURCE_FUNCTION(X, FDOPEN, "fdopen") \
	RESOURCE_FUNCTION(X, FREOPEN, "freopen", "freopen", "open") RESOURCE_FUNCTION(X, TMPFILE, "tmpfile", "tmpfile", "open") \
	RESOURCE_FUNCTION(X, POPEN, "popen", "popen", "pipe2") RESOURCE_FUNCTION(X, SETMNTENT, "setmntent", "setmntent", "open") \
	RESOURCE_FUNCTION(X, FMEMOPEN, "fmemopen") RESOURCE_FUNCTION(X, FOPENCOOKIE, "fopencookie") \
	RESOURCE_FUNCTION(X, OPEN_MEMSTREAM, "open_memstream") RESOURCE_FUNCTION(X, OPEN_WMEMSTREAM, "open_wmemstream") \
	RESOURCE_FUNCTION(X, OPENDIR, "opendir", "opendir", "open") RESOURCE_FUNCTION(X, FDOPENDIR, "fdopendir") \
	RESOURCE_FUNCTION(X, FCLOSE, "fclose", "fclose", "close") RESOURCE_FUNCTION(X, PCLOSE, "pclose", "pclose", "close") \
	RESOURCE_FUNCTION(X, ENDMNTENT, "endmntent", "endmntent", "close") RESOURCE_FUNCTION(X, CLOSEDIR, "closedir", "closedir", "close") \
	RESOURCE_FUNCTION(X, MMAP, "mmap") RESOURCE_FUNCTION(X, SHMAT, "shmat") \
	RESOURCE_FUNCTION(X, PTHREAD_CREATE, "pthread_create") RESOURCE_FUNCTION(X, THRD_CREATE, "thrd_create") \
	RESOURCE_FUNCTION(X, FORK, "fork") RESOURCE_FUNCTION(X, VFORK, "vfork") \
	RESOURCE_FUNCTION(X, BARE_FORK, "_Fork") RESOURCE_FUNCTION(X, CLONE, "clone") \
	RESOURCE_FUNCTION(X, FORKPTY, "forkpty") RESOURCE_FUNCTION(X, POSIX_SPAWN, "posix_spawn") \
	RESOURCE_FUNCTION(X, PIDFD_SPAWN, "pidfd_spawn") \
	RESOURCE_FUNCTION(X, MUNMAP, "munmap") RESOURCE_FUNCTION(X, MREMAP, "mremap") \
	RESOURCE_FUNCTION(X, READ, "read") RESOURCE_FUNCTION(X, READV, "readv") RESOURCE_FUNCTION(X, PREAD, "pread") \
	RESOURCE_FUNCTION(X, PREADV, "preadv") RESOURCE_FUNCTION(X, RECV, "recv") RESOURCE_FUNCTION(X, RECVFROM, "recvfrom") \
	RESOURCE_FUNCTION(X, WRITE, "write") RESOURCE_FUNCTION(X, WRITEV, "writev") RESOURCE_FUNCTION(X, PWRITE, "pwrite") \
	RESOURCE_FUNCTION(X, PWRITEV, "pwritev") RESOURCE_FUNCTION(X, SEND, "send") RESOURCE_FUNCTION(X, SENDTO, "sendto") \
	RESOURCE_FUNCTION(X, SENDMSG, "sendmsg") RESOURCE_FUNCTION(X, FSYNC, "fsync") RESOURCE_FUNCTION(X, FDATASYNC, "fdatasync") \
	RESOURCE_FUNCTION(X, FREAD, "fread") RESOURCE_FUNCTION(X, FGETS, "fgets") RESOURCE_FUNCTION(X, GETLINE, "getline") \
	RESOURCE_FUNCTION(X, GETDELIM, "getdelim") RESOURCE_FUNCTION(X, FWRITE, "fwrite") RESOURCE_FUNCTION(X, CONNECT, "connect") \
	RESOURCE_FUNCTION(X, BIND, "bind") RESOURCE_FUNCTION(X, LISTEN, "listen")
/* clang-format on */
