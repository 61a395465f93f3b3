#include "runtime/base/exclusive.h"

#include "runtime/base/section.h"
#include "runtime/os/arch.h"
#include "runtime/os/glibc.h"
#include "runtime/os/system.h"

enum { STACK_SIZE = 256 << 10 };

static struct local *_Atomic owner;
static char stack[STACK_SIZE] BULKY;

static void call(void (*function)(void *), void *data, bool is_last)
{
	if (atomic_load(&owner) == &local)
		return;
	uint64_t mask = system_set_signal_mask(~SIGNAL_BIT(GLIBC_BROADCAST_SIGNAL));
	uintptr_t section = local.section;
	bool was_pinned = local.section_is_pinned;

	/* The owner's call is bounded, or ends the process. */
	local.section = 0;
	for (struct local *nobody = NULL; !atomic_compare_exchange_strong(&owner, &nobody, &local); nobody = NULL) {
		section_leave();
		system_sleep(MILLISECOND);
	}
	system_set_signal_mask(UINT64_MAX);
	local.section = (uintptr_t)__builtin_dwarf_cfa();
	local.section_is_pinned = true;
	arch_call_on_stack(function, data, stack + sizeof stack);
	if (is_last)
		return;
	local.section = section;
	local.section_is_pinned = was_pinned;
	atomic_store(&owner, NULL);
	system_set_signal_mask(mask);
}

void exclusive_call(void (*function)(void *data), void *data)
{
	call(function, data, false);
}

void exclusive_call_last(void (*function)(void *data), void *data)
{
	call(function, data, true);
}

void exclusive_restart_in_child(void)
{
	atomic_store(&owner, NULL);
}
