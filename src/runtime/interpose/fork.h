/* A forked child starts afresh: it reports only the blocks that it allocates itself. */
#pragma once

#include <stdbool.h>

void fork_start(void);

/* Whether a system call, given its first two arguments, makes a child as fork does; and syscall() for such a one. */
bool fork_is_system_call(long number, long first, long second);
long fork_by_system_call(long number, long a, long b, long c, long d, long e);
