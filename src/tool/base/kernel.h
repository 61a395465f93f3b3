/* System calls that the command makes without a function of libc. */
#pragma once

/* The command's `system_call`, for the code that it shares with the runtime. */
long kernel_call(long number, long a, long b, long c, long d, long e, long f);

/* Closes every descriptor from `first` on. */
void kernel_close_from(int first);
