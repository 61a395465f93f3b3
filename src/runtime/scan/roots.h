/* Where the program can keep a pointer outside the heap. */
#pragma once

#include "runtime/os/arch.h"
#include "runtime/scan/marker.h"

/* The register snapshot of a thread, at the point where it left the program's code. */
struct snapshot {
	struct registers registers;
	const ucontext_t *context;        /* if a signal interrupted it there */
	struct preserved_vectors vectors; /* if none did */
	bool uses_red_zone;               /* though no signal interrupted it */
	const siginfo_t *crash;           /* if that signal is a crash, of which the process dies */
};

void roots_mark_all(struct marker *marker, const struct snapshot *own);
