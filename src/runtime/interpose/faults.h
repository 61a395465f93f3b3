/*
 * While guards are in use the runtime's handler takes SIGSEGV first. A fault in a guard ends the process with a report;
 * any other goes to the program's handler, as if the runtime were not there.
 */
#pragma once

#include "runtime/record/thread.h"

/* Call at start-up, or inside a section. */
void faults_start(void);

/* Gives the calling thread a signal stack, unless it has one, so that a fault is reported however full its stack is. */
void faults_prepare_thread(struct thread *self);
