/*
 * Hides from the program that the runtime's signal ended one of its waits. A wait that came through a wrapper is left
 * to that wrapper, which knows when it began. Any other is made again where its registers allow.
 */
#pragma once

#include <stdint.h>
#include <ucontext.h>

/* Call at the end of the handler. `time` is glibc_monotonic_time() at its start. */
void interruptions_hide(ucontext_t *context, uint64_t time);

/* Says where a function of libc's is, before its symbol is pointed at a wrapper. Call while there is one thread. */
void interruptions_note_function(const char *name, const void *address);
