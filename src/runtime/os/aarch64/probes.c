/* A process cannot step itself on arm64, and return addresses may be signed. */
#include "runtime/os/probes.h"

void (*probes_on_return)(struct registers *registers);
void (*probes_on_unwinding)(void);

bool probes_are_available(void)
{
	return false;
}

uintptr_t probes_return_slot(uintptr_t cfa)
{
	return cfa;
}

void probes_trampoline(void)
{
	__builtin_trap();
}

void probes_start_stepping(void)
{
}

void probes_stop_stepping(ucontext_t *context)
{
	(void)context;
}

long probes_next_system_call(const ucontext_t *context)
{
	(void)context;
	return -1;
}

bool probes_could_address(const struct registers *after, struct range memory)
{
	(void)after, (void)memory;
	return false;
}

struct range probes_words_stored(const struct registers *after, uintptr_t previous_pc)
{
	(void)after, (void)previous_pc;
	return (struct range){ 0 };
}

uintptr_t probes_cfa_if_called(const struct registers *after, uintptr_t previous_pc)
{
	(void)after, (void)previous_pc;
	return 0;
}

uint32_t probes_arguments_in(const struct registers *registers, struct range memory)
{
	(void)registers, (void)memory;
	return 0;
}
