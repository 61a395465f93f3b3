#include "runtime/engine/signals.h"

#include "runtime/base/lifecycle.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/blocks/guards.h"
#include "runtime/engine/faults.h"
#include "runtime/engine/finish.h"
#include "runtime/engine/injection.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

/* The standard signals that end a process by default: those that the code itself causes, and those that can wait. */
#define FAULT_SIGNALS                                                                                               \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGABRT) | \
	 SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define REQUEST_SIGNALS                                                                                              \
	(SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGPIPE) | \
	 SIGNAL_BIT(SIGALRM) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2) |                   \
	 SIGNAL_BIT(SIGXCPU) | SIGNAL_BIT(SIGXFSZ))

/* Handlers that the program installs with SA_ONSTACK run here too, unless it brings its own. */
enum { SIGNAL_STACK_SIZE = (256 << 10) - 16 /* an odd size, by which it is known again */ };

static uint64_t watched;
static char main_signal_stack[SIGNAL_STACK_SIZE] BULKY;

static _Atomic bool examines_faults;
/*
 * What the program believes SIGSEGV does. A change goes to the next entry, so that a handler never reads half of one.
 */
static struct sigaction fault_actions[8];
static _Atomic unsigned fault_action_number, fault_actions_used;

/* The signal arrives again as the handler returns, so that a debugger or a core dump shows the program's own state. */
static void die_on_return(int signal, siginfo_t *info, ucontext_t *context)
{
	uint64_t mask = ~SIGNAL_BIT(signal);

	__builtin_memcpy(&context->uc_sigmask, &mask, sizeof mask);
	/* Under a seccomp filter that allows none of this, the status is the one that a shell would give. */
	if (!system_handle_signal(signal, NULL, 0, NULL) ||
	    (SYSCALL(SYS_rt_tgsigqueueinfo, system_pid(), system_tid(), signal, info) != 0 &&
	     SYSCALL(SYS_tgkill, system_pid(), system_tid(), signal) != 0 &&
	     SYSCALL(SYS_kill, system_pid(), signal) != 0))
		system_exit(128 + signal);
}

static void on_fatal_signal(int signal, siginfo_t *info, void *context)
{
	struct snapshot own = { .context = context, .crash = FAULT_SIGNALS & SIGNAL_BIT(signal) ? info : NULL };

	/* A child may have become the first process of a PID namespace since signals_start(). */
	if (REQUEST_SIGNALS & SIGNAL_BIT(signal) && system_pid() == 1)
		return;
	/* The second time, the thread has been stuck in the allocator, and the signal has been sent again. */
	if (local.section && REQUEST_SIGNALS & SIGNAL_BIT(signal) & ~LOAD_RELAXED(&local.deferred) &&
	    !arch_waits_on_futex(context))
		return section_defer(signal);
	arch_registers_of_context(context, &own.registers);
	finish_process(ENDING_SIGNAL, signal, &own);
	die_on_return(signal, info, context);
}

static bool is_watched(int signal)
{
	lifecycle_start_if_needed();
	return signal > 0 && signal < 32 && watched & SIGNAL_BIT(signal);
}

static void install_our_handler(int signal, struct kernel_action *former)
{
	system_handle_signal(signal, on_fatal_signal, SA_ONSTACK | SA_RESTART, former);
}

static void set_fault_action(const struct sigaction *action);

static void on_fault(int signal, siginfo_t *info, void *context)
{
	struct sigaction action = fault_actions[fault_action_number];

	faults_examine(info, context);
	if (action.sa_handler == SIG_IGN && info->si_code <= 0)
		return;
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		return on_fatal_signal(signal, info, context);
	injection_note_caught_fault(info, context);
	if (action.sa_flags & SA_RESETHAND)
		set_fault_action(&(struct sigaction){ .sa_handler = SIG_DFL });
	action.sa_sigaction(signal, info, context);
}

/* The runtime's handler takes the mask and the stack that the program asked for, so the program's runs with those. */
static void set_fault_action(const struct sigaction *action)
{
	struct sigaction ours = *action;
	unsigned number = ++fault_actions_used % COUNT_OF(fault_actions);
	bool is_handled = action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;

	fault_actions[number] = *action;
	fault_action_number = number;
	ours.sa_sigaction = on_fault;
	ours.sa_flags = (ours.sa_flags & (int)~SA_RESETHAND) | SA_SIGINFO | (is_handled ? 0 : SA_ONSTACK);
	NEXT(sigaction)(SIGSEGV, &ours, NULL);
}

/* A vfork child has handlers of its own, but its parent's memory. */
static bool is_examined(int signal)
{
	return signal == SIGSEGV && examines_faults && process_is_current();
}

static void hide_our_handler(struct sigaction *action)
{
	if (action->sa_sigaction == on_fatal_signal)
		*action = (struct sigaction){ .sa_handler = SIG_DFL };
	else if (action->sa_sigaction == on_fault)
		*action = fault_actions[fault_action_number];
}

void signals_examine_faults(void)
{
	struct sigaction action;

	if (atomic_exchange(&examines_faults, true))
		return;
	NEXT(sigaction)(SIGSEGV, NULL, &action);
	hide_our_handler(&action);
	set_fault_action(&action);
}

int signals_set_action(int sig, const struct sigaction *act, struct sigaction *oact)
{
	bool is_default = is_watched(sig) && act && act->sa_handler == SIG_DFL, is_chained = act && is_examined(sig);
	struct sigaction former;
	int result = NEXT(sigaction)(sig, is_chained ? NULL : act, &former);

	if (result != 0)
		return result;
	hide_our_handler(&former);
	if (is_chained)
		set_fault_action(act);
	else if (is_default)
		install_our_handler(sig, NULL);
	if (oact)
		*oact = former;
	return 0;
}

sighandler_t signals_set_handler(sighandler_t (*real)(int, sighandler_t), int signal, sighandler_t handler)
{
	bool is_default = is_watched(signal) && handler == SIG_DFL;
	struct sigaction former = { .sa_handler = real(signal, handler) }, installed;

	hide_our_handler(&former);
	/* Each of these functions has its own idea of the flags, so the result is read back. */
	if (is_examined(signal) && NEXT(sigaction)(signal, NULL, &installed) == 0 && installed.sa_sigaction != on_fault)
		set_fault_action(&installed);
	else if (former.sa_handler != SIG_ERR && is_default)
		install_our_handler(signal, NULL);
	return former.sa_handler;
}

static void note_stack(void)
{
	enum { FURTHEST_IN_BLOCK = 64 << 10 };
	struct block block;
	stack_t stack = { 0 };

	SYSCALL(SYS_sigaltstack, NULL, &stack);
	local.signal_stack = (struct range){ (uintptr_t)stack.ss_sp, (uintptr_t)stack.ss_sp + stack.ss_size };
	local.signal_stack_site =
		stack.ss_sp && blocks_find_around(local.signal_stack.start, FURTHEST_IN_BLOCK, &block) ? block.site : 0;
	local.signal_stack_is_unmapped = false;
}

int signals_set_stack(const stack_t *ss, stack_t *oss)
{
	int result = NEXT(sigaltstack)(ss, oss);

	if (result == 0 && ss)
		note_stack();
	if (result == 0 && oss && oss->ss_size == SIGNAL_STACK_SIZE && !(oss->ss_flags & SS_ONSTACK))
		*oss = (stack_t){ .ss_flags = SS_DISABLE };
	return result;
}

static void lend_stack(void **stack)
{
	stack_t current = { 0 };

	SYSCALL(SYS_sigaltstack, NULL, &current);
	if (current.ss_flags & SS_DISABLE && (*stack || (*stack = memory_map(SIGNAL_STACK_SIZE))) &&
	    SYSCALL(SYS_sigaltstack, (&(stack_t){ .ss_sp = *stack, .ss_size = SIGNAL_STACK_SIZE }), NULL) == 0)
		local.signal_stack = (struct range){ (uintptr_t)*stack, (uintptr_t)*stack + SIGNAL_STACK_SIZE };
}

void signals_lend_stack(struct thread *self)
{
	if (self->signal_stack_owner != self->facts.owners) {
		self->signal_stack_owner = self->facts.owners;
		lend_stack(&self->signal_stack);
	}
}

void signals_start(void)
{
	/* The first process of a container is not killed by a request that it does not handle. */
	watched = FAULT_SIGNALS | (process.pid == 1 ? 0 : REQUEST_SIGNALS);
	for (uint64_t left = watched; left; left &= left - 1) {
		int signal = __builtin_ctzl(left) + 1;
		struct kernel_action former = { 0 };

		install_our_handler(signal, &former);
		if (former.handler)
			system_restore_signal(signal, &former);
	}
	/* Without it, a stack overflow would leave no room for the handler. */
	lend_stack(&(void *){ main_signal_stack });
	if (guards_use_pages() || settings.inject)
		signals_examine_faults();
}
