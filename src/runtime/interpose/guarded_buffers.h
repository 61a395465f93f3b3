/* What the API's guarded buffers come down to. They work whether or not GUARD is set. Call outside a section. */
#pragma once

#include "runtime/heap/guard.h"
#include "runtime/os/arch.h"

/*
 * A zeroed block that ends as near to a guard as its alignment (a power of two; 0 for malloc's) allows; with
 * GUARD=underflow it starts at one. Near a limit it comes without a guard. NULL, with errno set, on failure.
 */
void *guarded_buffers_allocate(size_t size, size_t alignment, struct caller caller);
void guarded_buffers_free(void *buffer, struct caller caller);

/* In bytes: a whole number of pages. */
size_t guarded_buffers_guard_size(void);

/*
 * For a buffer in the caller's own memory. Its guard starts at the first page boundary at or after its end, and must be
 * the caller's too; its content is kept. Both return 0, or an errno value.
 */
int guarded_buffers_protect(void *buffer, size_t size, struct caller caller);
int guarded_buffers_unprotect(void *buffer, size_t size);

/* The protected buffer whose guard holds an address. Call inside a section. */
bool guarded_buffers_find(uintptr_t address, struct slot *buffer);
