#include "runtime/report/standard_error.h"

#include "runtime/os/process.h"
#include "runtime/os/system.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* High enough to leave the program its usual numbers, low enough not to grow the kernel's table much. */
enum { PREFERRED_COPY = 1000 };

static struct stat original;
static bool is_known;
static _Atomic int copy = -1;

void standard_error_start(void)
{
	is_known = !process.run_directory && SYSCALL(SYS_fstat, 2, &original) == 0;
}

static bool is_original(int descriptor)
{
	struct stat found = { 0 };

	return is_known && descriptor >= 0 && SYSCALL(SYS_fstat, descriptor, &found) == 0 &&
	       found.st_dev == original.st_dev && found.st_ino == original.st_ino;
}

/* A forked child that lets go of a pipe is most likely a daemon, and the reader is waiting for the pipe to close. */
static bool would_hold_up_a_reader(void)
{
	return process.forked && (S_ISFIFO(original.st_mode) || S_ISSOCK(original.st_mode));
}

void standard_error_restart_in_child(void)
{
	if (would_hold_up_a_reader() && is_original(copy))
		system_close(atomic_exchange(&copy, -1));
}

void standard_error_before_closing(unsigned first, unsigned last)
{
	struct rlimit limit = { PREFERRED_COPY };

	if (first > 2 || last < 2 || !is_original(2) || is_original(copy) || would_hold_up_a_reader() ||
	    !process_is_current())
		return;
	SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
	long descriptor =
		SYSCALL(SYS_fcntl, 2, F_DUPFD_CLOEXEC, smaller(PREFERRED_COPY, larger(limit.rlim_cur, 4) - 1));

	copy = descriptor < 0 ? -1 : (int)descriptor;
}

int standard_error_copy(void)
{
	return is_original(copy) ? copy : -1;
}

bool standard_error_is_copy(int descriptor)
{
	return descriptor == copy && is_original(descriptor);
}

int standard_error_find(void)
{
	return is_original(2) ? 2 : standard_error_copy();
}
