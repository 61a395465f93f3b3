/*
 * The wrappers through which INJECT fails the calls that open, read, write, connect, or start threads and processes.
 * Like those of resources.h, they take the place of libc's own symbols, and only when they are needed.
 */
#pragma once

#include "runtime/os/redirect.h"

enum { FAILURES_LIMIT = 100 };

/* Fills in those that this libc has, and returns their number. */
size_t failures_choose(struct redirection list[FAILURES_LIMIT]);
