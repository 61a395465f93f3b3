#include "runtime/interpose/failures.h"

#include "runtime/engine/injection.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <threads.h>

/* clang-format off */
/*
 * X(symbol, function, result, error, subject): what a failure returns, and its errno. `subject` is the descriptor or
 * stream that is read or written, from the arguments a to f.
 */
#define OPENS(X, name, id) X(name, id, -1, EMFILE, NOTHING)
#define OPENS_STREAM(X, name, id) X(name, id, 0, EMFILE, NOTHING)
#define READS(X, name, id) X(name, id, -1, EIO, DESCRIPTOR(a))
#define WRITES(X, name, id) X(name, id, -1, ENOSPC, DESCRIPTOR(a))
#define FAILING_FUNCTIONS(X) \
	OPENS(X, open, OPEN) OPENS(X, open64, OPEN) OPENS(X, __open_2, OPEN) OPENS(X, __open64_2, OPEN) \
	OPENS(X, openat, OPENAT) OPENS(X, openat64, OPENAT) OPENS(X, __openat_2, OPENAT) OPENS(X, __openat64_2, OPENAT) \
	OPENS(X, creat, CREAT) OPENS(X, creat64, CREAT) OPENS(X, mkstemp, MKSTEMP) OPENS(X, mkstemp64, MKSTEMP) \
	OPENS(X, mkostemp, MKOSTEMP) OPENS(X, mkostemp64, MKOSTEMP) OPENS(X, mkstemps, MKSTEMPS) \
	OPENS(X, mkostemps, MKOSTEMPS) OPENS(X, shm_open, SHM_OPEN) OPENS(X, memfd_create, MEMFD_CREATE) \
	OPENS(X, posix_openpt, POSIX_OPENPT) OPENS(X, openpty, OPENPTY) \
	OPENS(X, socket, SOCKET) OPENS(X, socketpair, SOCKETPAIR) OPENS(X, accept, ACCEPT) OPENS(X, accept4, ACCEPT4) \
	OPENS(X, pipe, PIPE) OPENS(X, pipe2, PIPE2) OPENS(X, dup, DUP) OPENS(X, eventfd, EVENTFD) \
	OPENS(X, timerfd_create, TIMERFD_CREATE) OPENS(X, signalfd, SIGNALFD) OPENS(X, epoll_create, EPOLL_CREATE) \
	OPENS(X, epoll_create1, EPOLL_CREATE1) OPENS(X, inotify_init, INOTIFY_INIT) OPENS(X, inotify_init1, INOTIFY_INIT1) \
	OPENS_STREAM(X, fopen, FOPEN) OPENS_STREAM(X, fopen64, FOPEN) OPENS_STREAM(X, tmpfile, TMPFILE) \
	OPENS_STREAM(X, tmpfile64, TMPFILE) OPENS_STREAM(X, opendir, OPENDIR) OPENS_STREAM(X, popen, POPEN) \
	READS(X, read, READ) READS(X, __read_chk, READ) READS(X, readv, READV) READS(X, preadv, PREADV) \
	READS(X, pread, PREAD) READS(X, pread64, PREAD) READS(X, __pread_chk, PREAD) READS(X, __pread64_chk, PREAD) \
	READS(X, preadv64, PREADV) READS(X, recv, RECV) READS(X, __recv_chk, RECV) READS(X, recvfrom, RECVFROM) \
	READS(X, __recvfrom_chk, RECVFROM) READS(X, recvmsg, RECVMSG) \
	WRITES(X, write, WRITE) WRITES(X, writev, WRITEV) WRITES(X, pwrite, PWRITE) WRITES(X, pwrite64, PWRITE) \
	WRITES(X, pwritev, PWRITEV) WRITES(X, pwritev64, PWRITEV) WRITES(X, send, SEND) WRITES(X, sendto, SENDTO) \
	WRITES(X, sendmsg, SENDMSG) X(fsync, FSYNC, -1, EIO, NOTHING) X(fdatasync, FDATASYNC, -1, EIO, NOTHING) \
	X(fread, FREAD, 0, EIO, STREAM(d)) X(fread_unlocked, FREAD, 0, EIO, STREAM(d)) \
	X(__fread_chk, FREAD, 0, EIO, STREAM(e)) X(__fread_unlocked_chk, FREAD, 0, EIO, STREAM(e)) \
	X(fgets, FGETS, 0, EIO, STREAM(c)) X(fgets_unlocked, FGETS, 0, EIO, STREAM(c)) \
	X(__fgets_chk, FGETS, 0, EIO, STREAM(d)) X(getline, GETLINE, -1, EIO, STREAM(c)) \
	X(getdelim, GETDELIM, -1, EIO, STREAM(d)) X(__getdelim, GETDELIM, -1, EIO, STREAM(d)) \
	X(fwrite, FWRITE, 0, ENOSPC, STREAM(d)) X(fwrite_unlocked, FWRITE, 0, ENOSPC, STREAM(d)) \
	X(connect, CONNECT, -1, ECONNREFUSED, NOTHING) X(bind, BIND, -1, EADDRINUSE, NOTHING) \
	X(listen, LISTEN, -1, EADDRINUSE, NOTHING) \
	X(fork, FORK, -1, EAGAIN, NOTHING) X(forkpty, FORKPTY, -1, EAGAIN, NOTHING) \
	X(posix_spawn, POSIX_SPAWN, EAGAIN, EAGAIN, NOTHING) X(posix_spawnp, POSIX_SPAWN, EAGAIN, EAGAIN, NOTHING) \
	X(pthread_create, PTHREAD_CREATE, EAGAIN, EAGAIN, NOTHING) X(thrd_create, THRD_CREATE, thrd_error, EAGAIN, NOTHING)
/* clang-format on */

enum { STANDARD_ERROR = 2 };

struct subject {
	bool exists;
	int descriptor;
	FILE *stream;
};

#define NOTHING ((struct subject){ false })
#define DESCRIPTOR(argument) ((struct subject){ true, (int)(argument) })
#define STREAM(argument) ((struct subject){ true, .stream = (FILE *)(argument) })

typedef long any_function(long a, long b, long c, long d, long e, long f);

/* As for a pipe that wakes an event loop. The two ends get the lowest free numbers, so they are seldom far apart. */
static bool has_both_ends(int descriptor, const struct stat *pipe)
{
	enum { REACH = 8 };
	long mode = SYSCALL(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE;

	for (int other = descriptor - REACH; other <= descriptor + REACH; other++) {
		struct stat file = { 0 };

		if (other > STANDARD_ERROR && other != descriptor && SYSCALL(SYS_fstat, other, &file) == 0 &&
		    file.st_ino == pipe->st_ino && file.st_dev == pipe->st_dev &&
		    (SYSCALL(SYS_fcntl, other, F_GETFL) & O_ACCMODE) != mode)
			return true;
	}
	return false;
}

/*
 * The error that suits the kind of file, or 0 if the kernel has none for it, as for an eventfd. A key must work
 * whatever the standard descriptors are. Nobody checks what is written to standard error.
 */
static int error_for(struct subject subject, int error)
{
	enum { IS_FILE_BUFFER = 0x2000 };
	struct stat file = { 0 };

	if (subject.stream)
		subject.descriptor = subject.stream->_flags & IS_FILE_BUFFER ? subject.stream->_fileno : -1;
	if (subject.descriptor == STANDARD_ERROR || SYSCALL(SYS_fstat, subject.descriptor, &file) != 0 ||
	    !(file.st_mode & S_IFMT))
		return 0;
	if (subject.descriptor > STANDARD_ERROR && S_ISSOCK(file.st_mode))
		return ECONNRESET;
	if (subject.descriptor <= STANDARD_ERROR || !S_ISFIFO(file.st_mode))
		return error;
	if (has_both_ends(subject.descriptor, &file))
		return 0;
	return error == ENOSPC ? EPIPE : error;
}

static NOINLINE bool fails(enum heap_function function, int error, struct subject subject)
{
	error = subject.exists ? error_for(subject, error) : error;
	if (!error || !injection_fails_call(function, error))
		return false;
	if (subject.stream)
		subject.stream->_flags |= _IO_ERR_SEEN;
	errno = error;
	return true;
}

#define DEFINE(name, id, result, error, subject)                                                       \
	static any_function *real_##name;                                                              \
	static long failing_##name(long a, long b, long c, long d, long e, long f)                     \
	{                                                                                              \
		if (LOAD_RELAXED(&injection_sees_other_calls) && fails(FUNCTION_##id, error, subject)) \
			return result;                                                                 \
		return real_##name(a, b, c, d, e, f);                                                  \
	}

FAILING_FUNCTIONS(DEFINE)

#define AS_COUNT(...) +1 /* NOLINT(bugprone-macro-parentheses) */
_Static_assert(0 FAILING_FUNCTIONS(AS_COUNT) <= FAILURES_LIMIT, "the list has no room for all");

size_t failures_choose(struct redirection list[FAILURES_LIMIT])
{
#define AS_ROW(name, ...) { { #name, failing_##name }, &real_##name },
	static const struct {
		struct redirection wrapper;
		any_function **real;
	} rows[] = { FAILING_FUNCTIONS(AS_ROW) };
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if ((*rows[i].real = symbols_in_libc(rows[i].wrapper.name).address))
			list[count++] = rows[i].wrapper;
	return count;
}
