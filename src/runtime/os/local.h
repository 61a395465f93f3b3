/* The runtime's thread-local storage. */
#pragma once

#include "runtime/os/compiler.h"

#include <ucontext.h>

struct seccomp_filter;
struct thread;

/* It is initial-exec, so another thread's lies at a fixed distance from its descriptor. */
struct local {
	struct thread *thread;             /* NULL until the thread first allocates or frees */
	struct thread *quick;              /* the same, or NULL while it must keep off the fast paths */
	uintptr_t section;                 /* inside a section, the stack pointer of whoever entered it; else 0 */
	bool section_is_pinned;            /* calls from outer frames do not mean that the section was abandoned */
	bool is_forking;                   /* the section is that of a fork, which holds the lock */
	bool has_vforked;                  /* since it last found itself not to be a vfork child; see tracking.h */
	uint32_t attachment;               /* the number of the one that `thread` belongs to; see base/admission.h */
	_Atomic uint64_t deferred;         /* a SIGNAL_BIT for each deferred signal */
	const ucontext_t *_Atomic stopped; /* while the thread is stopped for a scan */
	struct range signal_stack;         /* as the program or the runtime last set it */
	uint32_t signal_stack_site;        /* of the block that it lay in then, or 0 */
	bool signal_stack_is_unmapped;     /* since then */
	const struct seccomp_filter *_Atomic vfork_filters; /* those of a vfork child, while it borrows this thread */
	uint32_t first_later_filter;                        /* see seccomp_note_thread() */
	struct {
		uintptr_t frame;         /* of the wrapper that is making a call that may wait, or 0 */
		uint64_t interrupted_at; /* when the runtime's signal ended that call, or 0 */
		uint64_t deadline;       /* of a wait that is being repeated without a wrapper */
	} wait;
};

extern INTERNAL _Thread_local struct local local __attribute__((tls_model("initial-exec")));
