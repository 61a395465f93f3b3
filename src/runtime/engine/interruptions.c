#include "runtime/engine/interruptions.h"

#include "runtime/os/glibc.h"
#include "runtime/os/loader.h"
#include "runtime/os/seccomp.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/unwind/step.h"

#include <errno.h>
#include <string.h>

/* How many frames, and how much stack, a function of libc's may take to get to its system call. */
enum { WAIT_FRAMES = 4, WAIT_STACK = 1024 };
enum { NAPS_FOR_MAIN_THREAD = 5, FIRST_REAL_TIME_SIGNAL = 32 };

/* In the upper half of a timeout's register, which the kernel ignores, this marks a call that is being repeated. */
#define REPEATED 0x6c65616b00000000UL

static struct {
	const char *name;
	const void *address;
} wrapped[64];
static size_t wrapped_count;

void interruptions_note_function(const char *name, const void *address)
{
	if (wrapped_count == COUNT_OF(wrapped))
		return;
	wrapped[wrapped_count].name = name;
	wrapped[wrapped_count++].address = address;
}

static uintptr_t start_of(const char *function)
{
	for (size_t i = 0; i < wrapped_count; i++)
		if (strcmp(wrapped[i].name, function) == 0)
			return (uintptr_t)wrapped[i].address;
	return (uintptr_t)symbols_in_libc(function).address;
}

static uintptr_t find_libc_frame(const ucontext_t *context, const char *function)
{
	uintptr_t start = start_of(function);
	struct registers registers;

	arch_registers_of_context(context, &registers);
	for (int i = 0; start && i < WAIT_FRAMES; i++) {
		if (step_function(&registers) == start)
			return registers.value[REGISTER_SP];
		/* Past a signal frame lies another system call. */
		if (!step_to_caller(&registers) || registers.interrupted)
			break;
	}
	return 0;
}

/* Those that would run a handler in this thread. While they are blocked here, even ignored ones stay pending. */
static uint64_t pending_signals(const ucontext_t *context)
{
	uint64_t pending = 0, blocked = 0, handled = 0;

	__builtin_memcpy(&blocked, &context->uc_sigmask, sizeof blocked);
	SYSCALL(SYS_rt_sigpending, &pending, sizeof pending);
	for (pending &= ~blocked & ~SIGNAL_BIT(GLIBC_BROADCAST_SIGNAL); pending; pending &= pending - 1) {
		struct kernel_action action = { 0 };
		int signal = __builtin_ctzl(pending) + 1;

		SYSCALL(SYS_rt_sigaction, signal, NULL, &action, sizeof action.mask);
		handled |= (uintptr_t)action.handler > (uintptr_t)SIG_IGN ? SIGNAL_BIT(signal) : 0;
	}
	return handled;
}

/*
 * A signal for the whole process is pending in every thread, but must end the wait only of the one that handles it. So
 * a thread takes it and sends it to itself; the main thread first, as the kernel would have chosen. That could reorder
 * real-time signals, so those are left alone.
 */
static bool takes_programs_signal(const ucontext_t *context)
{
	uint64_t pending = pending_signals(context);
	siginfo_t info = { 0 };

	for (int i = 0; pending && i < NAPS_FOR_MAIN_THREAD && !glibc_is_main_thread(glibc_self()); i++) {
		system_sleep(MILLISECOND);
		pending = pending_signals(context);
	}
	if (!pending || pending >= SIGNAL_BIT(FIRST_REAL_TIME_SIGNAL) ||
	    !seccomp_allows(SYS_rt_tgsigqueueinfo, (const long[6]){ system_pid(), system_tid() }))
		return pending != 0;
	long signal = SYSCALL(SYS_rt_sigtimedwait, &pending, &info, &(struct timespec){ 0 }, sizeof pending);

	if (signal > 0)
		SYSCALL(SYS_rt_tgsigqueueinfo, system_pid(), system_tid(), signal, &info);
	return signal != -EAGAIN;
}

/* Nobody knows when such a wait began, so it counts from its first interruption, and later ones add nothing. */
static void shorten_timeout(uint64_t *milliseconds, uint64_t time)
{
	if ((int)*milliseconds < 0)
		return;
	if ((*milliseconds & ~(uint64_t)UINT32_MAX) != REPEATED)
		local.wait.deadline = time + (uint64_t)(uint32_t)*milliseconds * MILLISECOND;
	uint64_t left = local.wait.deadline - smaller(glibc_monotonic_time(), local.wait.deadline);

	*milliseconds = REPEATED | (left + MILLISECOND - 1) / MILLISECOND;
}

static void repeat(ucontext_t *context, uintptr_t pc, uint64_t time)
{
	bool is_in_libc = symbols_is_libc(loader_find(pc).object);
	uint64_t *milliseconds = arch_repeat_wait(context, find_libc_frame, is_in_libc);

	if (milliseconds)
		shorten_timeout(milliseconds, time);
}

void interruptions_hide(ucontext_t *context, uint64_t time)
{
	struct registers registers;
	long result = 0;

	/* A signal of the program's own that came meanwhile must end the wait, as it would have. */
	if (takes_programs_signal(context) || !arch_system_call_result(context, &result) ||
	    (result != -EINTR && result <= 0))
		return;
	arch_registers_of_context(context, &registers);
	if (local.wait.frame - registers.value[REGISTER_SP] < WAIT_STACK)
		local.wait.interrupted_at = local.wait.interrupted_at ? local.wait.interrupted_at : larger(time, 1);
	else if (result == -EINTR)
		repeat(context, registers.pc, time);
}
