/* How code that both sides share reaches the kernel. */
#pragma once

/* Makes a system call in the caller's own way. A failure comes back as -errno. */
typedef long system_call(long number, long a, long b, long c, long d, long e, long f);
