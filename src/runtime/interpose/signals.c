#include "runtime/interpose/signals.h"

#include "runtime/interpose/start.h"
#include "runtime/os/process.h"
#include "runtime/os/section.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/report/finish.h"

#define FAULT_SIGNALS \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGABRT))
#define REQUEST_SIGNALS (SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGQUIT))

/* Handlers that the program installs with SA_ONSTACK run here too, unless it brings its own. */
enum { SIGNAL_STACK_SIZE = 256 << 10 };

static uint64_t watched;
static _Alignas(16) char main_signal_stack[SIGNAL_STACK_SIZE];

/* The signal arrives again as the handler returns, so that a debugger or a core dump shows the program's own state. */
static void die_on_return(int signal, siginfo_t *info, ucontext_t *context)
{
	uint64_t mask = ~SIGNAL_BIT(signal);

	system_handle_signal(signal, NULL, 0, NULL);
	__builtin_memcpy(&context->uc_sigmask, &mask, sizeof mask);
	if (SYSCALL(SYS_rt_tgsigqueueinfo, system_pid(), system_tid(), signal, info) != 0)
		SYSCALL(SYS_tgkill, system_pid(), system_tid(), signal);
}

static void on_fatal_signal(int signal, siginfo_t *info, void *context)
{
	struct standpoint own = { .context = context };

	/* The second time, the thread has been stuck in the allocator, and whoever sent the signal insists. */
	if (local.section && REQUEST_SIGNALS & SIGNAL_BIT(signal) & ~LOAD_RELAXED(&local.deferred) &&
	    !arch_waits_on_futex(context))
		return section_defer(signal);
	arch_registers_of_context(context, &own.registers);
	finish_process(ENDING_SIGNAL, signal, &own);
	die_on_return(signal, info, context);
}

static bool is_watched(int signal)
{
	start_if_needed();
	return signal > 0 && signal < 32 && watched & SIGNAL_BIT(signal);
}

static void stand_in(int signal, struct kernel_action *former)
{
	system_handle_signal(signal, on_fatal_signal, SA_ONSTACK | SA_RESTART, former);
}

EXPORT int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
	bool stands_in = is_watched(sig) && act && act->sa_handler == SIG_DFL;
	int result = NEXT(sigaction)(sig, act, oact);

	if (result == 0 && stands_in)
		stand_in(sig, NULL);
	if (result == 0 && oact && oact->sa_sigaction == on_fatal_signal)
		*oact = (struct sigaction){ .sa_handler = SIG_DFL };
	return result;
}

static sighandler_t set_handler(sighandler_t (*real)(int, sighandler_t), int signal, sighandler_t handler)
{
	bool stands_in = is_watched(signal) && handler == SIG_DFL;
	sighandler_t former = real(signal, handler);

	if (former != SIG_ERR && stands_in)
		stand_in(signal, NULL);
	return (void *)former == (void *)on_fatal_signal ? SIG_DFL : former;
}

#define DEFINE_SIGNAL(name)                                                             \
	EXPORT sighandler_t wrapped_##name(int, sighandler_t) __asm__(#name);           \
	sighandler_t wrapped_##name(int signal, sighandler_t handler)                   \
	{                                                                               \
		static void *_Atomic real;                                              \
                                                                                        \
		return set_handler(symbols_cached_next(&real, #name), signal, handler); \
	}

DEFINE_SIGNAL(signal)
DEFINE_SIGNAL(bsd_signal)
DEFINE_SIGNAL(sysv_signal)
DEFINE_SIGNAL(__sysv_signal)
DEFINE_SIGNAL(sigset)

EXPORT int sigaltstack(const stack_t *ss, stack_t *oss)
{
	int result = NEXT(sigaltstack)(ss, oss);

	if (result == 0 && oss && oss->ss_sp == main_signal_stack && !(oss->ss_flags & SS_ONSTACK))
		*oss = (stack_t){ .ss_flags = SS_DISABLE };
	return result;
}

void signals_start(void)
{
	/* The first process of a container is not killed by a request that it does not handle. */
	watched = FAULT_SIGNALS | (process.pid == 1 ? 0 : REQUEST_SIGNALS);
	for (uint64_t left = watched; left; left &= left - 1) {
		int signal = __builtin_ctzl(left) + 1;
		struct kernel_action former = { 0 };

		stand_in(signal, &former);
		if (former.handler)
			system_restore_signal(signal, &former);
	}
	/* Without it, a stack overflow would leave no room for the handler. */
	SYSCALL(SYS_sigaltstack, (&(stack_t){ .ss_sp = main_signal_stack, .ss_size = sizeof main_signal_stack }), NULL);
}
