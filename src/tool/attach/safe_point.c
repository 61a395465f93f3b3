#include "tool/attach/safe_point.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* PTRACE_GET_RSEQ_CONFIGURATION, which the headers of old systems lack. */
enum { GET_RSEQ_CONFIGURATION = 0x420f };
enum { MAX_FRAMES = 256, STACK_NEEDED = 1024 };

struct walk {
	const struct tracee *tracee;
	unsigned depth;
	const char *objection;
};

/* Most of these hold a lock that dlopen needs while they wait, or call back into the program. */
static bool may_hold_lock(const char *function)
{
	static const char *const parts[] = { "alloc", "free", "memalign", "mallinfo", "fork", "exit", "abort" };

	for (size_t i = 0; function && i < G_N_ELEMENTS(parts); i++)
		if (strstr(function, parts[i]))
			return true;
	return false;
}

/* glibc's internal locks wait with a plain FUTEX_WAIT; condition variables, semaphores and joins do not. */
static bool is_harmless_wait(const struct tracee *tracee, const char *function)
{
	const struct user_regs_struct *registers = &tracee->registers;

	return tracee_is_waiting(tracee) &&
	       (registers->orig_rax != SYS_futex || (registers->rsi & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
		g_strcmp0(function, "syscall") == 0);
}

/* A busy server may never be found blocked. None of these calls is made under a lock of libc's. */
static bool has_just_polled(const struct tracee *tracee)
{
	static const long calls[] = { SYS_epoll_wait, SYS_epoll_pwait, SYS_poll,     SYS_ppoll,   SYS_pselect6,
				      SYS_accept,     SYS_accept4,     SYS_recvfrom, SYS_recvmsg, SYS_sched_yield };

	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
		if ((long)tracee->registers.orig_rax == calls[i])
			return true;
	return false;
}

static const char *objection_to_frame(const struct walk *walk, Dwarf_Addr pc)
{
	const struct image *image = walk->tracee->image;
	Dwfl_Module *module = dwfl_addrmodule(image->dwfl, pc);
	GElf_Off offset = 0;
	GElf_Sym symbol;

	if (!module)
		return NULL;
	if (module == image->loader)
		return "in the dynamic loader";
	/* A call that blocks passes through the wrappers of an attached process. */
	if (module == image->runtime && (!walk->depth || !tracee_is_waiting(walk->tracee)))
		return "in leaktrace";
	if (module != image->libc)
		return module == image->allocator ? "in the allocator" : NULL;
	const char *function = dwfl_module_addrinfo(module, pc, &offset, &symbol, NULL, NULL, NULL);

	if (may_hold_lock(function))
		return "in the allocator, in fork or in exit";
	return walk->depth || is_harmless_wait(walk->tracee, function) || has_just_polled(walk->tracee)
		       ? NULL
		       : "in the C library";
}

static int examine_frame(Dwfl_Frame *frame, void *data)
{
	struct walk *walk = data;
	Dwarf_Addr pc = 0;
	bool was_interrupted = false;

	if (!dwfl_frame_pc(frame, &pc, &was_interrupted))
		return DWARF_CB_ABORT;
	walk->objection = walk->depth && was_interrupted ? "in a signal handler"
							 : objection_to_frame(walk, pc - (walk->depth ? 1 : 0));
	return walk->objection || ++walk->depth == MAX_FRAMES ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* glibc puts a thread's descriptor above its stack. Nobody knows how much room a coroutine has. */
static bool has_room_on_own_stack(const struct tracee *tracee)
{
	uint64_t sp = tracee->registers.rsp, descriptor = tracee->registers.fs_base;
	const struct task_mapping *stack = task_mapping_at(tracee->image->mappings, sp);

	return stack && sp - stack->start >= STACK_NEEDED &&
	       (stack->is_main_stack || (sp < descriptor && descriptor < stack->end));
}

/* The kernel would no longer abort the sequence if it found the thread elsewhere. */
static bool is_in_restartable_sequence(const struct tracee *tracee)
{
	enum { SEQUENCE_OFFSET = 8 };
	uint64_t configuration[3] = { 0 }, address = 0;
	struct {
		uint64_t version_and_flags, start, length;
	} sequence;

	return syscall(SYS_ptrace, GET_RSEQ_CONFIGURATION, tracee->id, sizeof configuration, configuration) > 0 &&
	       configuration[0] &&
	       image_read(tracee->image, configuration[0] + SEQUENCE_OFFSET, &address, sizeof address) && address &&
	       image_read(tracee->image, address, &sequence, sizeof sequence) &&
	       tracee->registers.rip - sequence.start < sequence.length;
}

/* A stack may end early, at generated code. The allocator and the loader have unwind tables, and call no such code. */
const char *safe_point_objection(const struct tracee *tracee)
{
	struct walk walk = { tracee };

	if (!image_loader_is_idle(tracee->image))
		return "in the dynamic loader";
	if (!has_room_on_own_stack(tracee))
		return "on a coroutine's or a signal handler's stack";
	if (is_in_restartable_sequence(tracee))
		return "in a restartable sequence";
	dwfl_getthread_frames(tracee->image->dwfl, tracee->id, examine_frame, &walk);
	return walk.objection || walk.depth ? walk.objection : "in code whose stack cannot be read";
}
