/* The end of a process: the check, and the report or trace that it leaves. */
#pragma once

#include "runtime/scan/roots.h"

/*
 * Checks and reports, and returns the status to exit with. It leaves the other threads stopped and every signal
 * blocked, so the caller must end the process at once. In a vfork child it only returns `status`.
 */
int finish_process(enum trace_ending ending, int status, const struct snapshot *own);

/* Reads what needs the allocator's locks. Call first, if the process ends by exit. */
void finish_prepare(void);

/* Makes finish_prepare() do nothing, in a process whose allocator may stay locked for ever. */
void finish_avoid_allocator(void);

/* For a stopped thread, when the thread that ran the check has been killed. */
_Noreturn void finish_without_check(void);
