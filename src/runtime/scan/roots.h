/* Where the program can keep a pointer outside the heap. */
#pragma once

#include "runtime/os/arch.h"
#include "runtime/scan/marker.h"

/* The register snapshot of a thread, at the point where it left the program's code. */
struct snapshot {
	struct registers registers;
	const ucontext_t *context;        /* if a signal interrupted it there */
	struct preserved_vectors vectors; /* if none did */
};

void roots_mark_all(struct marker *marker, const struct snapshot *own);
