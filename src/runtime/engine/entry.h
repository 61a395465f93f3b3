/* What each call into the runtime does first: enters a section, and finds the calling thread's record. */
#pragma once

#include "runtime/record/thread.h"

/*
 * Enters a section. NULL, outside one, if the thread's records are out of reach: the call comes from within a wrapper
 * (from the allocator, or a signal handler), or memory has run out.
 */
struct thread *engine_enter(uintptr_t sp);
#define ENGINE_ENTER() engine_enter((uintptr_t)__builtin_dwarf_cfa())

/* The same for a call of the API, which is dropped if this fails. The thread has annotations. */
struct thread *engine_enter_annotated(uintptr_t sp);
#define ANNOTATIONS_ENTER() engine_enter_annotated((uintptr_t)__builtin_dwarf_cfa())

/* The calling thread's record, which is made on first use. Call inside a section. NULL if there is no memory. */
struct thread *engine_thread(void);

/* The forking thread stays paused, and in its scopes. */
void engine_restart_in_child(void);
