#include "runtime/os/arch.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

enum { SYSCALL_SIZE = 2 };

void arch_try_abandoned(void);

static const uint8_t in_dwarf_order[REGISTER_COUNT] = {
	REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
	REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
};

void arch_context_of_registers(const struct registers *registers, ucontext_t *context)
{
	for (int i = 0; i < REGISTER_COUNT; i++)
		context->uc_mcontext.gregs[in_dwarf_order[i]] = (greg_t)registers->value[i];
	context->uc_mcontext.gregs[REG_RIP] = (greg_t)registers->pc;
}

void arch_registers_of_context(const ucontext_t *context, struct registers *registers)
{
	for (int i = 0; i < REGISTER_COUNT; i++)
		registers->value[i] = (uintptr_t)context->uc_mcontext.gregs[in_dwarf_order[i]];
	registers->pc = registers->value[REGISTER_RETURN];
	registers->known = (1U << REGISTER_COUNT) - 1;
	registers->interrupted = true;
}

void arch_undo_call(struct registers *registers)
{
	registers->pc = *(const any_word *)registers->value[REGISTER_SP];
	registers->value[REGISTER_SP] += sizeof(uintptr_t);
	registers->interrupted = false;
}

/* glibc's trampoline has CFI; this one serves handlers that were installed without it. */
const ucontext_t *arch_signal_frame(const struct registers *registers)
{
	return registers->pc == (uintptr_t)arch_signal_return ? (const ucontext_t *)registers->value[REGISTER_SP]
							      : NULL;
}

/*
 * The kernel saves the x87 and SSE registers as FXSAVE does. Where the processor has more (AVX, AVX-512, AMX, APX), it
 * leaves a magic number and the whole size in the unused end of that area; XSAVE's header and the rest follow.
 */
struct register_areas arch_vector_registers(const ucontext_t *context, bool is_in_call)
{
	enum { SOFTWARE_BYTES = 464, HEADER_END = 576 };
	const struct _libc_fpstate *state = context->uc_mcontext.fpregs;
	struct register_areas found = { 0 };

	if (!state || is_in_call)
		return found;
	const struct _fpx_sw_bytes *extension = (const void *)((const char *)state + SOFTWARE_BYTES);

	found.areas[0] = (struct range){ (uintptr_t)state->_st, (uintptr_t)state->_xmm + sizeof state->_xmm };
	if (extension->magic1 == FP_XSTATE_MAGIC1)
		found.areas[1] =
			(struct range){ (uintptr_t)state + HEADER_END, (uintptr_t)state + extension->xstate_size };
	return found;
}

struct preserved_vectors arch_capture_vectors(void)
{
	return (struct preserved_vectors){ 0 };
}

/* The syscall instruction leaves its return address in rcx; a restart moves rip back by the instruction's 2 bytes. */
bool arch_in_system_call(const ucontext_t *context)
{
	greg_t distance = context->uc_mcontext.gregs[REG_RCX] - context->uc_mcontext.gregs[REG_RIP];

	return distance == 0 || distance == 2;
}

bool arch_waits_on_futex(const ucontext_t *context)
{
	return arch_in_system_call(context) && context->uc_mcontext.gregs[REG_RAX] == SYS_futex;
}

/* The calls that SA_RESTART does not repeat, each with libc's function for it if there is one. */
static const struct {
	uint32_t number;
	const char *function;
} waits[] = {
	{ SYS_accept, "accept" },
	{ SYS_accept4, "accept4" },
	{ SYS_clock_nanosleep, "clock_nanosleep" },
	{ SYS_epoll_pwait, "epoll_pwait" },
	{ SYS_epoll_wait, "epoll_wait" },
	{ SYS_futex },
	{ SYS_nanosleep },
	{ SYS_pause, "pause" },
	{ SYS_poll, "poll" },
	{ SYS_ppoll, "ppoll" },
	{ SYS_pselect6, "pselect" },
	{ SYS_pselect6, "select" },
	{ SYS_read, "read" },
	{ SYS_recvfrom, "recv" },
	{ SYS_rt_sigsuspend, "sigsuspend" },
	{ SYS_rt_sigtimedwait, "sigtimedwait" },
	{ SYS_select },
	{ SYS_write, "write" },
};

/*
 * The result has replaced the call's number. Up to glibc 2.40 each function makes its own call, and mostly loads the
 * number just before. Later ones pass it to a shared routine as the seventh argument, which lies on the stack.
 */
static bool was_in_wait(const ucontext_t *context, size_t index, arch_frame_finder *find_frame)
{
	enum { MOVE_TO_EAX = 0xb8, MOVE_SIZE = 5, SMALLEST_PAGE = 4096 };
	greg_t end = context->uc_mcontext.gregs[REG_RIP];
	const uint8_t *move = (const uint8_t *)end - SYSCALL_SIZE - MOVE_SIZE;
	uint32_t number = 0;

	if (end % SMALLEST_PAGE >= SYSCALL_SIZE + MOVE_SIZE && *move == MOVE_TO_EAX) {
		__builtin_memcpy(&number, move + 1, sizeof number);
		return number == waits[index].number;
	}
	uintptr_t sp = waits[index].function ? find_frame(context, waits[index].function) : 0;

	return sp &&
	       (sp == (uintptr_t)context->uc_mcontext.gregs[REG_RSP] || *(const any_word *)sp == waits[index].number);
}

bool arch_system_call_result(const ucontext_t *context, long *result)
{
	*result = context->uc_mcontext.gregs[REG_RAX];
	return context->uc_mcontext.gregs[REG_RCX] == context->uc_mcontext.gregs[REG_RIP];
}

uint64_t *arch_repeat_wait(ucontext_t *context, arch_frame_finder *find_frame, bool may_change)
{
	greg_t *registers = context->uc_mcontext.gregs;
	size_t index = 0;

	if (registers[REG_RAX] != -EINTR || registers[REG_RCX] != registers[REG_RIP])
		return NULL;
	while (!was_in_wait(context, index, find_frame))
		if (++index == COUNT_OF(waits))
			return NULL;
	uint32_t number = waits[index].number;
	bool is_epoll = number == SYS_epoll_wait || number == SYS_epoll_pwait;

	/* An event loop that makes its own calls deals with EINTR, and would be late if its timeout began anew. */
	if (is_epoll && !may_change && (int)registers[REG_R10] >= 0)
		return NULL;
	registers[REG_RAX] = number;
	registers[REG_RIP] -= SYSCALL_SIZE;
	return may_change && (is_epoll || number == SYS_poll) ? (uint64_t *)&registers[is_epoll ? REG_R10 : REG_RDX]
							      : NULL;
}

bool arch_fault_is_write(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_ERR] & 2;
}

uintptr_t arch_thread_descriptor(size_t descriptor_size)
{
	uintptr_t self;

	(void)descriptor_size;
	__asm__("mov %%fs:0, %0" : "=r"(self));
	return self;
}

/* TLS lies below the descriptor, which the loader counts as part of it. */
struct range arch_static_tls(uintptr_t descriptor, size_t descriptor_size, size_t tls_size)
{
	return (struct range){ descriptor + descriptor_size - tls_size, descriptor + descriptor_size };
}

uintptr_t arch_dtv_slot(uintptr_t descriptor, size_t descriptor_size)
{
	(void)descriptor_size;
	return descriptor + sizeof(void *);
}

void arch_abandon(ucontext_t *context, uintptr_t recovery, uintptr_t result)
{
	context->uc_mcontext.gregs[REG_RSP] = (greg_t)recovery;
	context->uc_mcontext.gregs[REG_RIP] = (greg_t)arch_try_abandoned;
	context->uc_mcontext.gregs[REG_RAX] = (greg_t)result;
}
