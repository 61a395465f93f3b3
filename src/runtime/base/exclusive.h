/*
 * Runs a function on one thread at a time, in a section, with every signal blocked, and on a large stack of the
 * runtime's that is not scanned. A thread can be stopped for a check while it waits. Nothing is run if the thread is in
 * such a call already.
 */
#pragma once

void exclusive_call(void (*function)(void *data), void *data);
/* The same for the end of the process: signals stay blocked, and other threads' calls wait for ever. */
void exclusive_call_last(void (*function)(void *data), void *data);

void exclusive_restart_in_child(void);
