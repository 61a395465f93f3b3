/* Reading memory that may be unmapped or protected. For the one thread that runs a scan. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Between these two, the runtime handles SIGSEGV and SIGBUS; faults of other threads wait until the end. */
/* Fails if a seccomp filter forbids that. */
bool fault_catching_begin(void);
void fault_catching_end(void);

/* Calls function(argument). Returns 0, or the address at which it faulted and was abandoned (never 0). It nests. */
uintptr_t fault_try(void (*function)(void *), void *argument);

bool fault_read(uintptr_t address, uintptr_t *word);
/* Of the last fault: whether its page is mapped, but has nothing behind it. */
bool fault_was_past_end_of_file(void);
