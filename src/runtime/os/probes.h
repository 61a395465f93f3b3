/*
 * Two ways to watch the program between its calls of the runtime, where the architecture has them: a function's return
 * address can be replaced with that of a trampoline, and a thread can trap after each instruction.
 */
#pragma once

#include "runtime/os/arch.h"

/* Whether anything below may be used. */
bool probes_are_available(void);

/* Where a function that has this CFA keeps its return address. */
uintptr_t probes_return_slot(uintptr_t cfa);

/*
 * The trampoline saves every register, leaves this much of the frame that has returned untouched, and calls
 * probes_on_return(). That must put the real address back in the slot.
 */
enum { PRESERVED_FRAME = 4096 };
void probes_trampoline(void);
extern INTERNAL void (*probes_on_return)(struct registers *registers);
/* Called when an exception, or the end of a thread, is about to pass the trampoline. It must do the same. */
extern INTERNAL void (*probes_on_unwinding)(void);

/* The calling thread gets SIGTRAP after each instruction, until a handler calls probes_stop_stepping(). */
void probes_start_stepping(void);
void probes_stop_stepping(ucontext_t *context);

/* The number of the system call that is the next instruction, or -1. */
long probes_next_system_call(const ucontext_t *context);

/* Whether the instruction that has just run could have named an address, relative to a register or to itself. */
bool probes_could_address(const struct registers *after, struct range memory);

/* What the instruction at `previous_pc` has written, if it is one of the usual ways to store a pointer; else zeros. */
struct range probes_words_stored(const struct registers *after, uintptr_t previous_pc);

/* If the instruction at `previous_pc` was a call, the CFA of the function that it has entered; else 0. */
uintptr_t probes_cfa_if_called(const struct registers *after, uintptr_t previous_pc);
/* A bit for each register of the integer arguments that points into `memory`. */
uint32_t probes_arguments_in(const struct registers *registers, struct range memory);
