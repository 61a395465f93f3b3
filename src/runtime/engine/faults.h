/* A fault in a guard, or in a freed block, ends the process with a report. */
#pragma once

#include <signal.h>

/* Call from the handler of SIGSEGV. Returns if the fault is none of those. */
void faults_examine(siginfo_t *info, ucontext_t *context);
