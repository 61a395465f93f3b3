/* Where the program can keep a pointer outside the heap. */
#pragma once

#include "runtime/os/arch.h"
#include "runtime/scan/marker.h"

/* Where the thread that runs the check has got to in the program. */
struct snapshot {
	struct registers registers;
	const ucontext_t *context;        /* if a signal interrupted it there */
	struct preserved_vectors vectors; /* if none did */
};

void roots_mark_all(struct marker *marker, const struct snapshot *own);
