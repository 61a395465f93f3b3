#include "runtime/os/fault.h"

#include "runtime/os/arch.h"
#include "runtime/os/local.h"
#include "runtime/os/seccomp.h"
#include "runtime/os/system.h"

static const int signals[] = { SIGSEGV, SIGBUS };
static struct kernel_action former_actions[COUNT_OF(signals)];
static uint64_t former_mask;
static struct local *catcher;
static uintptr_t recovery;
static int last_signal;

static void on_fault(int signal, siginfo_t *info, void *context)
{
	if (&local != catcher) {
		/* The instruction runs again, until its thread is stopped or the program's handler is back. */
		system_sleep(MILLISECOND);
	} else if (recovery && info->si_code > 0) {
		last_signal = signal;
		arch_abandon(context, recovery, larger((uintptr_t)info->si_addr, 1));
	} else if (info->si_code > 0) {
		system_handle_signal(signal, NULL, 0, NULL);
	}
}

bool fault_catching_begin(void)
{
	static const long needed[] = { SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn };

	for (size_t i = 0; i < COUNT_OF(needed); i++)
		if (!seccomp_allows(needed[i],
				    (const long[6]){ needed[i] == SYS_rt_sigaction ? SIGSEGV : SIG_SETMASK }))
			return false;
	catcher = &local;
	/* Not on the alternate stack: the scan may have been started from there, and has moved off it. */
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		system_handle_signal(signals[i], on_fault, 0, &former_actions[i]);
	former_mask = system_set_signal_mask(~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS)));
	return true;
}

void fault_catching_end(void)
{
	system_set_signal_mask(former_mask);
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		system_restore_signal(signals[i], &former_actions[i]);
}

uintptr_t fault_try(void (*function)(void *), void *argument)
{
	uintptr_t outer = recovery;
	uintptr_t fault = arch_try(function, argument, &recovery);

	recovery = outer;
	return fault;
}

static void read_in_place(void *word)
{
	*(uintptr_t *)word = **(const any_word **)word;
}

bool fault_read(uintptr_t address, uintptr_t *word)
{
	*word = address;
	return !fault_try(read_in_place, word);
}

bool fault_was_past_end_of_file(void)
{
	return last_signal == SIGBUS;
}
