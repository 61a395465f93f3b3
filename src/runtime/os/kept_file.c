#include "runtime/os/kept_file.h"

#include "runtime/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* High enough to leave the program its usual numbers, low enough not to grow the kernel's table much. */
enum { PREFERRED_NUMBER = 1000 };

static struct file_identity kept; /* written before `copy` */
static _Atomic int copy = -1;

/* Returns 0 or -errno. */
static int identify(int descriptor, struct file_identity *identity)
{
	struct stat file = { 0 };
	int error = (int)SYSCALL(SYS_fstat, descriptor, &file);

	*identity = (struct file_identity){ file.st_dev, file.st_ino };
	return error;
}

bool file_is(int descriptor, struct file_identity identity)
{
	struct file_identity found;
	int error = descriptor < 0 ? -EBADF : identify(descriptor, &found);

	return error ? error == -EPERM : found.device == identity.device && found.inode == identity.inode;
}

void kept_file_set(int descriptor)
{
	struct rlimit limit = { PREFERRED_NUMBER };

	identify(descriptor, &kept);
	SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
	long number = SYSCALL(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC,
			      smaller(PREFERRED_NUMBER, larger(limit.rlim_cur, 4) - 1));

	copy = number < 0 ? -1 : (int)number;
}

void kept_file_close(void)
{
	if (file_is(copy, kept))
		system_close(atomic_exchange(&copy, -1));
}

int kept_file_descriptor(void)
{
	return file_is(copy, kept) ? copy : -1;
}

bool kept_file_is(int descriptor)
{
	return descriptor == copy && file_is(descriptor, kept);
}
