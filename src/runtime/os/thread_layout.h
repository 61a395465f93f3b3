/*
 * The layout of glibc's thread descriptors, from the _thread_db_* descriptions that it has for debuggers. Since 2.34
 * libc exports them; before, they are in the symbol table of libpthread's file. Only glibc.c uses this.
 */
#pragma once

#include "runtime/os/compiler.h"

struct thread_layout {
	size_t descriptor_size, list_offset, tid_offset, flags_offset;
	/* Of threads on glibc's stacks, and on the program's. Offsets into libpthread, if it has them. */
	uintptr_t lists[2];
	bool lists_are_in_libpthread;
};

/* Returns what is missing, or NULL. */
const char *thread_layout_read(struct thread_layout *layout);
