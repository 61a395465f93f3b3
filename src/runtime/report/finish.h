/* The end of a process: the check, and the report or trace that it leaves. */
#pragma once

#include "runtime/report/findings.h"

/* Refuses, before the program starts, options that would fail only at its end. */
void finish_start(void);

/*
 * Checks and reports, and returns the status to exit with. It leaves the other threads stopped and every signal
 * blocked, so the caller must end the process at once. In a vfork child it only returns `status`.
 */
int finish_process(enum trace_ending ending, int status, const struct standpoint *own);

/* Reads what needs the allocator's locks. Call first, if the process ends by exit. */
void finish_prepare(void);

/* For a process that is at its end: lifts its limits, and closes some of its descriptors. */
void finish_make_room_for_a_file(void);

/* Makes finish_prepare() do nothing, in a process whose allocator may stay locked for ever. */
void finish_avoid_allocator(void);
