/*
 * Valgrind's client requests are a fixed sequence of instructions that does nothing on a real processor. This replaces
 * them with calls, where the architecture has that.
 */
#pragma once

#include "runtime/os/arch.h"

bool client_calls_are_available(void);

/*
 * Called for each request but Memcheck's about the validity of bytes, with all of the program's registers. `words` are
 * the request and its five arguments. `result` holds the answer that a real processor gives.
 */
extern INTERNAL void (*client_calls_handler)(const struct registers *registers, const uintptr_t *words,
					     uintptr_t *result);

/* Changes the requests in this code, which no thread may be running. False if it could not be made writable. */
bool client_calls_patch(struct range code, int protection);
