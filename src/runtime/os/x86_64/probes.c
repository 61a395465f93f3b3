#include "runtime/os/probes.h"

#include <cpuid.h>
#include <unwind.h>

enum { TRAP_FLAG = 1 << 8 };

void (*probes_on_return)(struct registers *registers);
void (*probes_on_unwinding)(void);

bool probes_are_available(void)
{
	unsigned eax, ebx, ecx = 0, edx;

	return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_OSXSAVE;
}

uintptr_t probes_return_slot(uintptr_t cfa)
{
	return cfa - sizeof(uintptr_t);
}

/* The trampoline's personality routine. The unwinder calls it before it reads the trampoline's return address. */
_Unwind_Reason_Code probes_personality(void);
_Unwind_Reason_Code probes_personality(void)
{
	probes_on_unwinding();
	return _URC_CONTINUE_UNWIND;
}

void probes_stop_stepping(ucontext_t *context)
{
	context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

long probes_next_system_call(const ucontext_t *context)
{
	const uint8_t *next = (const uint8_t *)context->uc_mcontext.gregs[REG_RIP];

	return next[0] == 0x0f && next[1] == 0x05 ? context->uc_mcontext.gregs[REG_RAX] : -1;
}

/* A displacement from the next instruction comes last, or before an immediate operand of up to 4 bytes. */
bool probes_could_address(const struct registers *after, struct range memory)
{
	for (unsigned i = 0; i < REGISTER_RETURN; i++)
		if (range_holds(memory, after->value[i]))
			return true;
	for (size_t immediate = 0; immediate <= sizeof(int32_t); immediate++) {
		int32_t displacement;

		__builtin_memcpy(&displacement, (const char *)after->pc - immediate - sizeof displacement,
				 sizeof displacement);
		if (range_holds(memory, after->pc + (uintptr_t)displacement))
			return true;
	}
	return false;
}

uintptr_t probes_cfa_if_called(const struct registers *after, uintptr_t previous_pc)
{
	enum { LONGEST_CALL = 9 };
	uintptr_t sp = after->value[REGISTER_SP], top = *(const any_word *)sp;

	return top - previous_pc - 1 < LONGEST_CALL && top != after->pc ? sp + sizeof top : 0;
}

uint32_t probes_arguments_in(const struct registers *registers, struct range memory)
{
	static const uint8_t numbers[] = { 5, 4, 1, 2, 8, 9 };
	uint32_t found = 0;

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		found |= (uint32_t)range_holds(memory, registers->value[numbers[i]]) << i;
	return found;
}
