#include "runtime/base/section.h"

#include "runtime/base/lock.h"
#include "runtime/os/glibc.h"
#include "runtime/os/system.h"

_Atomic bool section_any_was_abandoned;

/*
 * A handler that interrupts malloc may leave by longjmp. Whatever runs within a section runs deeper in the stack or on
 * another one, so a call from an outer frame proves that the section was abandoned.
 */
bool section_was_abandoned(uintptr_t sp)
{
	stack_t alternate = { 0 };

	if (sp < local.section || local.section_is_pinned)
		return false;
	struct range stack = glibc_stack_of(glibc_self());

	SYSCALL(SYS_sigaltstack, NULL, &alternate);
	if (!range_holds(stack, sp) || !range_holds(stack, local.section) || alternate.ss_flags & SS_ONSTACK)
		return false;
	section_any_was_abandoned = true;
	if (lock_is_held())
		lock_reset();
	return true;
}

void section_defer(int signal)
{
	atomic_fetch_or(&local.deferred, SIGNAL_BIT(signal));
}

void section_raise_deferred(void)
{
	for (uint64_t signals = atomic_exchange(&local.deferred, 0); signals; signals &= signals - 1)
		system_queue_signal(system_tid(), __builtin_ctzl(signals) + 1);
}
