/* Programs that call syscall() mean the same as those that call the function of that name. */
#include "runtime/interpose/fork.h"
#include "runtime/interpose/mmap.h"
#include "runtime/interpose/sandbox.h"
#include "runtime/os/arch.h"
#include "runtime/os/glibc.h"
#include "runtime/os/kept_file.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <unistd.h>

static NOINLINE long memory_call(long number, long a, long b, long c, long d, long e, long f, uintptr_t caller)
{
	return mmap_system_call(caller, number, (const long[]){ a, b, c, d, e, f });
}

/* A thread that the program made with clone is unknown to glibc, but is not the first of its process. */
static bool is_only_thread(void)
{
	return glibc_is_single_threaded() && system_tid() == system_pid();
}

/* Like sigprocmask, this never blocks the signal that stops the thread for a check. */
static NOINLINE long block_signals(long how, long mask, long former, long size)
{
	uint64_t broadcast = SIGNAL_BIT(GLIBC_BROADCAST_SIGNAL);
	long result = NEXT(syscall)(SYS_rt_sigprocmask, how, mask, former, size);

	SYSCALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &broadcast, NULL, sizeof broadcast);
	return result;
}

/* Any other call must be a tail call, since one that switches stacks could not return through a frame of ours. */
EXPORT long wrapped_syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long wrapped_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (unlikely(number == SYS_mmap || number == SYS_mprotect || number == SYS_munmap || number == SYS_mremap))
		return memory_call(number, a, b, c, d, e, f,
				   machine_code_address((uintptr_t)__builtin_return_address(0)));
	if (unlikely(number == SYS_rt_sigprocmask && (a == SIG_BLOCK || a == SIG_SETMASK) && b))
		return block_signals(a, b, c, d);
	if (unlikely(number == SYS_close && kept_file_is((int)a)))
		return close((int)a);
	if (unlikely(number == SYS_close_range))
		return close_range((unsigned)a, (unsigned)b, (int)c);
	if (unlikely(number == SYS_sigaltstack))
		return sigaltstack((const stack_t *)a, (stack_t *)b);
	if (unlikely(sandbox_is_system_call(number, a)))
		return sandbox_system_call(number, a, b, c, d, e);
	if (unlikely(fork_is_system_call(number, a, b)))
		return fork_by_system_call(number, a, b, c, d, e);
	if (unlikely(number == SYS_exit_group || (number == SYS_exit && is_only_thread())))
		_exit((int)a);
	return NEXT(syscall)(number, a, b, c, d, e, f);
}
