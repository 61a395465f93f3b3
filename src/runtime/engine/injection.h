/*
 * Makes the first call fail whose context has the key in INJECT, once in each process. In the first run of `leaktrace
 * inject` it lists the contexts instead. Nothing fails within a section, or for the loader.
 */
#pragma once

#include "runtime/record/thread.h"
#include "runtime/scan/roots.h"

/* Whether the wrappers must call the functions below. */
extern INTERNAL _Atomic bool injection_sees_allocations, injection_sees_other_calls;

void injection_start(void);
void injection_restart_in_child(void);

/* Inside the call's section. `replaced` is the block that is being resized, or 0. It sets errno for a failure. */
bool injection_fails_allocation(struct thread *self, context_id site, const struct request *request,
				uintptr_t replaced);
/* Outside a section: whether the run is over, because the test case with the failed call is. */
bool injection_is_over(void);

/* Outside a section. The caller reports `error` as its function does. */
bool injection_fails_call(enum heap_function function, int error);

/* Before a SIGSEGV goes to the program's handler. A test framework's would go on with the next test. */
void injection_note_caught_fault(siginfo_t *info, ucontext_t *context);
/* The first such fault after the failed call, or zeros. */
struct trace_crash injection_caught_crash(void);

/* As the process ends. `own` is the frame that called exit, or NULL. */
void injection_note_exit(const struct snapshot *own);
/* Adds its records to the trace that is being written. */
void injection_write(void);
/* After the last trace has been written. */
void injection_finish(void);
bool injection_has_happened(void);
