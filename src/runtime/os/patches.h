/*
 * Turns two fixed sequences of instructions in the program's code into calls of the runtime, where the architecture has
 * that. No thread may be running the code. Each function returns false if it could not be made writable.
 */
#pragma once

#include "runtime/os/arch.h"

#include <elf.h>

bool patches_are_available(void);

/*
 * Valgrind's client requests, which do nothing on a real processor. The handler is called for each but Memcheck's about
 * the validity of bytes, with all of the program's registers. `words` are the request and its five arguments. `result`
 * holds the answer that a real processor gives.
 */
bool patches_take_requests(const Elf64_Phdr *segment, uintptr_t bias);
extern INTERNAL void (*patches_on_request)(const struct registers *registers, const uintptr_t *words,
					   uintptr_t *result);

/* The system call by which Go's runtime ends the process. The first thread to get there calls _exit instead. */
bool patches_take_exit_of_go(const Elf64_Phdr *segment, uintptr_t bias);
