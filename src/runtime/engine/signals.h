/*
 * Lets a process that is about to die of a signal report first. The runtime's handler is installed wherever the program
 * has the default action, and the program is not told.
 */
#pragma once

#include "runtime/record/thread.h"

#include <signal.h>

void signals_start(void);

/* From now on faults_examine() sees each SIGSEGV before the program's handler does, whenever that is installed. */
void signals_examine_faults(void);

/*
 * Gives the calling thread a signal stack that the program does not see, unless it has one: then a signal can be
 * handled however full or small its own stack is. Call inside a section.
 */
void signals_lend_stack(struct thread *self);

/* The implementations of the wrappers of sigaction, signal and its variants, and sigaltstack. */
int signals_set_action(int sig, const struct sigaction *act, struct sigaction *oact);
sighandler_t signals_set_handler(sighandler_t (*real)(int, sighandler_t), int signal, sighandler_t handler);
int signals_set_stack(const stack_t *ss, stack_t *oss);
