#include "runtime/os/system.h"

#include "runtime/os/arch.h"
#include "runtime/os/seccomp.h"
#include "runtime/os/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>
#include <time.h>

enum { KERNEL_MASK_SIZE = sizeof(uint64_t), KERNEL_SA_RESTORER = 0x04000000, WRITE_TIMEOUT_SECONDS = 10 };

long system_make_call(long number, long a, long b, long c, long d, long e, long f)
{
	if (unlikely(LOAD_RELAXED(&seccomp_has_filters)) && !seccomp_allows(number, (const long[]){ a, b, c, d, e, f }))
		return -EPERM;
	return machine_syscall(number, a, b, c, d, e, f);
}

size_t system_page_size;

void system_start(void)
{
	system_page_size = getauxval(AT_PAGESZ);
}

int system_pid(void)
{
	return (int)SYSCALL(SYS_getpid);
}

int system_tid(void)
{
	return (int)SYSCALL(SYS_gettid);
}

bool system_thread_exists(int tid)
{
	return SYSCALL(SYS_tgkill, system_pid(), tid, 0) != -ESRCH;
}

uint64_t system_clock(int clock)
{
	struct timespec now = { 0 };

	SYSCALL(SYS_clock_gettime, clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void system_sleep(uint64_t nanoseconds)
{
	struct timespec time = { (time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND) };

	if (SYSCALL(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &time, NULL) == -EPERM)
		SYSCALL(SYS_ppoll, NULL, 0, &time);
}

/* The kernel copies the new mask in before it looks at `how`, so an invalid `how` makes this a pure probe. */
bool system_can_read(uintptr_t address)
{
	long result = address ? SYSCALL(SYS_rt_sigprocmask, -1, address, NULL, KERNEL_MASK_SIZE) : -EFAULT;

	return result != -EFAULT && result != -EPERM;
}

int system_open(const char *path, int flags, int mode)
{
	return (int)SYSCALL(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode);
}

void system_close(int descriptor)
{
	SYSCALL(SYS_close, descriptor);
}

int system_write(int descriptor, const void *data, size_t size)
{
	while (size) {
		long written = SYSCALL(SYS_write, descriptor, data, size);

		if (written == -EAGAIN) {
			struct pollfd ready = { descriptor, POLLOUT };
			struct timespec timeout = { WRITE_TIMEOUT_SECONDS };

			if (SYSCALL(SYS_ppoll, &ready, 1, &timeout) == 0)
				return -EAGAIN;
		} else if (written > 0) {
			data = (const char *)data + written;
			size -= (size_t)written;
		} else if (written != -EINTR) {
			return written ? (int)written : -EIO;
		}
	}
	return 0;
}

uint64_t system_read_number(const char *path, uint64_t otherwise)
{
	char text[20] = "";
	int file = system_open(path, O_RDONLY, 0);
	uint64_t number = 0;

	if (file >= 0) {
		SYSCALL(SYS_read, file, text, sizeof text - 1);
		system_close(file);
	}
	for (const char *digit = text; *digit >= '0' && *digit <= '9'; digit++)
		number = number * 10 + (uint64_t)(*digit - '0');
	return number ? number : otherwise;
}

/* Unlike strerror, this takes no lock and allocates nothing for a translation. */
const char *system_error_text(int error)
{
	const char *(*describe)(int) = symbols_in(symbols_libc(), "strerrordesc_np").address;
	/* Before glibc 2.32 the table itself is exported. */
	struct definition table = symbols_in(symbols_libc(), "_sys_errlist");
	unsigned number = (unsigned)(error < 0 ? -error : error);
	const char *text = describe                               ? describe((int)number)
			   : number < table.size / sizeof(char *) ? ((const char *const *)table.address)[number]
								  : NULL;

	return text ? text : "Unknown error";
}

uint64_t system_set_signal_mask(uint64_t mask)
{
	uint64_t former = 0;

	SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &former, KERNEL_MASK_SIZE);
	return former;
}

bool system_handle_signal(int signal, signal_handler *handler, unsigned long flags, struct kernel_action *former)
{
	struct kernel_action action = { handler, flags | SA_SIGINFO | KERNEL_SA_RESTORER, arch_signal_return,
					UINT64_MAX };

	return SYSCALL(SYS_rt_sigaction, signal, &action, former, KERNEL_MASK_SIZE) == 0;
}

void system_restore_signal(int signal, const struct kernel_action *action)
{
	SYSCALL(SYS_rt_sigaction, signal, action, NULL, KERNEL_MASK_SIZE);
}

int system_queue_signal(int tid, int signal)
{
	siginfo_t info = { .si_signo = signal, .si_code = SI_QUEUE };

	info.si_pid = system_pid();
	return (int)SYSCALL(SYS_rt_tgsigqueueinfo, info.si_pid, tid, signal, &info);
}

void system_exit(int status)
{
	SYSCALL(SYS_exit_group, status);
	/* Seccomp's strict mode allows only this one. */
	for (;;)
		machine_syscall(SYS_exit, status, 0, 0, 0, 0, 0);
}
