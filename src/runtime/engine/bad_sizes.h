/* For CHECK_SIZES: the arguments that Valgrind objects to. Call inside a section. */
#pragma once

#include "runtime/record/thread.h"

/* `resized` is the block that the request replaces, or 0. */
void bad_sizes_check(struct thread *self, const struct request *request, context_id site, uintptr_t resized);

/* The alignment of each block from operator new is kept until it is asked for. */
void bad_sizes_note_alignment(uintptr_t block, size_t alignment);
size_t bad_sizes_take_alignment(uintptr_t block);
