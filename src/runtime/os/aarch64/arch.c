#include "runtime/os/arch.h"
#include "runtime/os/system.h"

#include <errno.h>

enum { SVC = 0xd4000001, MOV_X8_SIGRETURN = 0xd2801168 };
enum {
	FPSIMD_RECORD = 0x46508001,
	ESR_RECORD = 0x45535201,
	EXTRA_RECORD = 0x45585401,
	SVE_RECORD = 0x53564501,
	ZA_RECORD = 0x54366345
};

void arch_try_abandoned(void);

static bool instruction_is(uintptr_t address, uint32_t instruction)
{
	return !(address & 3) && system_can_read(align_down(address, 8)) && *(const uint32_t *)address == instruction;
}

/*
 * The kernel appends records to a context, each starting with its magic number and size. Those that do not fit lie
 * where an extra record points.
 */
static const uint64_t *find_record(const ucontext_t *context, uint32_t magic)
{
	const uint32_t *record = (const uint32_t *)context->uc_mcontext.__reserved;

	while (record[0] && record[0] != magic)
		record = record[0] == EXTRA_RECORD ? (const uint32_t *)((const any_word *)record)[1]
						   : record + record[1] / sizeof *record;
	return record[0] ? (const uint64_t *)record : NULL;
}

/* In each record of registers, they follow a header of 16 bytes. */
static struct range registers_in(const ucontext_t *context, uint32_t magic)
{
	const uint64_t *record = find_record(context, magic);

	return record ? (struct range){ (uintptr_t)(record + 2), (uintptr_t)record + (*record >> 32) }
		      : (struct range){ 0 };
}

void arch_context_of_registers(const struct registers *registers, ucontext_t *context)
{
	for (int i = 0; i < REGISTER_SP; i++)
		context->uc_mcontext.regs[i] = registers->value[i];
	context->uc_mcontext.sp = registers->value[REGISTER_SP];
	context->uc_mcontext.pc = registers->pc;
}

void arch_undo_call(struct registers *registers)
{
	registers->pc = machine_code_address(registers->value[REGISTER_RETURN]);
	registers->interrupted = false;
}

void arch_registers_of_context(const ucontext_t *context, struct registers *registers)
{
	for (int i = 0; i < REGISTER_SP; i++)
		registers->value[i] = context->uc_mcontext.regs[i];
	registers->value[REGISTER_SP] = context->uc_mcontext.sp;
	registers->pc = context->uc_mcontext.pc;
	registers->known = UINT32_MAX;
	registers->interrupted = true;
}

/* The trampoline, in the vDSO, has no usable CFI. */
const ucontext_t *arch_signal_frame(const struct registers *registers)
{
	if (!instruction_is(registers->pc, MOV_X8_SIGRETURN) || !instruction_is(registers->pc + 4, SVC))
		return NULL;
	return (const ucontext_t *)(registers->value[REGISTER_SP] + sizeof(siginfo_t));
}

/* Functions preserve v8 to v15. */
struct register_areas arch_vector_registers(const ucontext_t *context, bool is_in_call)
{
	enum { VECTOR_SIZE = 16 };
	struct range neon = registers_in(context, FPSIMD_RECORD);

	if (is_in_call && neon.start)
		return (struct register_areas){ { { neon.start + 8UL * VECTOR_SIZE,
						    neon.start + 16UL * VECTOR_SIZE } } };
	return (struct register_areas){ { neon, registers_in(context, SVE_RECORD), registers_in(context, ZA_RECORD) } };
}

struct preserved_vectors arch_capture_vectors(void)
{
	struct preserved_vectors saved;

	__asm__ volatile("stp d8, d9, [%1]\n stp d10, d11, [%1, 16]\n stp d12, d13, [%1, 32]\n stp d14, d15, [%1, 48]"
			 : "=m"(saved)
			 : "r"(&saved));
	return saved;
}

bool arch_in_system_call(const ucontext_t *context)
{
	return instruction_is(context->uc_mcontext.pc, SVC) ||
	       (instruction_is(context->uc_mcontext.pc - 4, SVC) && (long)context->uc_mcontext.regs[0] == -EINTR);
}

bool arch_waits_on_futex(const ucontext_t *context)
{
	return context->uc_mcontext.regs[8] == SYS_futex && instruction_is(context->uc_mcontext.pc, SVC);
}

bool arch_system_call_result(const ucontext_t *context, long *result)
{
	*result = (long)context->uc_mcontext.regs[0];
	return instruction_is(context->uc_mcontext.pc - 4, SVC);
}

/* The result has replaced the call's first argument, so there is no making it again. */
uint64_t *arch_repeat_wait(ucontext_t *context, arch_frame_finder *find_frame, bool may_change)
{
	(void)context;
	(void)find_frame;
	(void)may_change;
	return NULL;
}

bool arch_fault_is_write(const ucontext_t *context)
{
	const uint64_t *syndrome = find_record(context, ESR_RECORD);

	if (syndrome)
		return syndrome[1] & 1 << 6;
	/* Emulators give no syndrome. In the common loads and stores, bit 22 is set for a load. */
	return !(*(const uint32_t *)context->uc_mcontext.pc & 1 << 22);
}

/* The descriptor lies just below the thread pointer; the DTV pointer and TLS lie above it. */
uintptr_t arch_thread_descriptor(size_t descriptor_size)
{
	return (uintptr_t)__builtin_thread_pointer() - descriptor_size;
}

struct range arch_static_tls(uintptr_t descriptor, size_t descriptor_size, size_t tls_size)
{
	return (struct range){ descriptor, descriptor + descriptor_size + tls_size };
}

uintptr_t arch_dtv_slot(uintptr_t descriptor, size_t descriptor_size)
{
	return descriptor + descriptor_size;
}

void arch_abandon(ucontext_t *context, uintptr_t recovery, uintptr_t result)
{
	context->uc_mcontext.sp = recovery;
	context->uc_mcontext.pc = (uintptr_t)arch_try_abandoned;
	context->uc_mcontext.regs[0] = result;
}
