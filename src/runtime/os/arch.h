/* All that differs between architectures. Each has a folder here with machine.h, arch.c and switch.S. */
#pragma once

#include "runtime/os/compiler.h"

#include "machine.h"

#include <signal.h>
#include <ucontext.h>

/* switch.S knows this layout. */
struct registers {
	uintptr_t pc;
	uint32_t known;   /* a bit for each valid entry of `value` */
	bool interrupted; /* `pc` is the next instruction to run, rather than a return address */
	uintptr_t value[REGISTER_COUNT];
};

/* The state of a wrapper's caller at the call: all that the fast unwinder needs. */
struct caller {
	uintptr_t pc, sp, fp;
};

/*
 * Must be expanded in the exported function itself. Both ABIs keep the caller's frame pointer first in a frame record.
 */
#define THIS_CALLER()                                                                   \
	((struct caller){ machine_code_address((uintptr_t)__builtin_return_address(0)), \
			  (uintptr_t)__builtin_dwarf_cfa(), *(any_word *)__builtin_frame_address(0) })

/* The calling function's stack pointer and callee-saved registers, as they will be when this returns. */
void arch_capture_registers(struct registers *registers);

void arch_registers_of_context(const ucontext_t *context, struct registers *registers);
/* Sets only the general registers. */
void arch_context_of_registers(const struct registers *registers, ucontext_t *context);

/* Makes the registers at a function's first instruction those of its caller. It may read the stack. */
void arch_undo_call(struct registers *registers);

/* The context that a signal frame holds, if `registers` are about to return through a trampoline that has no CFI. */
const ucontext_t *arch_signal_frame(const struct registers *registers);

/*
 * Where a signal has saved a thread's vector and floating-point registers, at their full width. `is_in_call` leaves
 * out those that no function preserves for its caller.
 */
struct register_areas {
	struct range areas[3];
};
struct register_areas arch_vector_registers(const ucontext_t *context, bool is_in_call);
/* The calling thread's values of those that functions do preserve; the rest is zeros. */
struct preserved_vectors {
	uint64_t value[8];
};
struct preserved_vectors arch_capture_vectors(void);

/* Whether a signal found the thread in a system call, and whether that is a futex wait about to be restarted. */
bool arch_in_system_call(const ucontext_t *context);
bool arch_waits_on_futex(const ucontext_t *context);

/* The stack pointer in a function of libc's, if the interrupted thread is making its system call there; else 0. */
typedef uintptr_t arch_frame_finder(const ucontext_t *context, const char *function);

/* Whether a signal found the thread just returning from a system call, and with what. */
bool arch_system_call_result(const ucontext_t *context, long *result);

/*
 * If the signal ended a sleep, poll or the like with EINTR, has the thread make the call again where it can. If it
 * `may_change` the registers, it returns the one that holds a timeout in milliseconds; otherwise NULL.
 */
uint64_t *arch_repeat_wait(ucontext_t *context, arch_frame_finder *find_frame, bool may_change);

bool arch_fault_is_write(const ucontext_t *context);

/* glibc's descriptor of the calling thread, and where a thread's static TLS, descriptor and DTV pointer lie. */
uintptr_t arch_thread_descriptor(size_t descriptor_size);
struct range arch_static_tls(uintptr_t descriptor, size_t descriptor_size, size_t tls_size);
uintptr_t arch_dtv_slot(uintptr_t descriptor, size_t descriptor_size);

/*
 * Clears 512 bytes of the stack below the caller, and the scratch registers. Functions that left a block's address
 * there would hide its leak, once a frame that leaves that slot unwritten lies over it.
 */
void arch_clear_dead_frames(void);

void arch_call_on_stack(void (*function)(void *), void *argument, void *stack_top);

/* Calls function(argument) and returns 0, unless a handler passes `*recovery` to arch_abandon() meanwhile. */
uintptr_t arch_try(void (*function)(void *), void *argument, uintptr_t *recovery);
void arch_abandon(ucontext_t *context, uintptr_t recovery, uintptr_t result);

/*
 * Like vfork, but the child runs function(argument) on its own stack and must not return. Gives a pid or -errno.
 * `number` is one of MACHINE_SPAWN_CALLS, and gets SPAWN_FLAGS as its first argument.
 */
long arch_spawn(void (*function)(void *), void *argument, void *stack_top, long number);
#define SPAWN_FLAGS (CLONE_VM | CLONE_VFORK | SIGCHLD)

/* Ends a signal handler that was installed without libc. */
void arch_signal_return(void);
