/*
 * Runs a function on one thread at a time, in a section, with every signal blocked, and on a stack of ample size that
 * is no root. A thread can be stopped for a check while it waits. Nothing is run if the thread is in such a call
 * already.
 */
#pragma once

void exclusive_call(void (*function)(void *data), void *data);
/* The same for the end of the process: signals stay blocked, and no other thread gets its turn. */
void exclusive_call_last(void (*function)(void *data), void *data);

void exclusive_restart_in_child(void);
