/* The wrappers of the calls by which a program confines itself. They prepare for a check that must work afterwards. */
#pragma once

#include <stdbool.h>

/* Whether a system call, given its first argument, is one of those; and syscall() for such a one. */
bool sandbox_is_system_call(long number, long first);
long sandbox_system_call(long number, long a, long b, long c, long d, long e);
