/*
 * Lets a process that is about to die of a signal report first. The runtime's handler stands in wherever the program
 * has the default action, and the wrappers keep that from the program.
 */
#pragma once

#include "runtime/os/arch.h"

void signals_start(void);

/* From now on `examine` sees each SIGSEGV before the program's handler does, whenever that is installed. */
void signals_examine_faults(void (*examine)(siginfo_t *info, ucontext_t *context));

/* Gives the calling thread a signal stack that the program does not see, unless it has one. Maps `*stack` if need be.
 */
void signals_lend_stack(void **stack);
