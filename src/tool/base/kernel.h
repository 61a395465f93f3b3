/* System calls that glibc 2.28 or the headers of Linux 4.18 do not know. */
#pragma once

#include <sys/syscall.h>

/* These have the same number on every architecture. */
#ifndef SYS_io_uring_enter
#define SYS_io_uring_enter 426
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* The command's `system_call`, for the code that it shares with the runtime. */
long kernel_call(long number, long a, long b, long c, long d, long e, long f);

/* Closes every descriptor from `first` on. */
void kernel_close_from(int first);
