/* The command's `system_call`, for the code that it shares with the runtime. */
#pragma once

long kernel_call(long number, long a, long b, long c, long d, long e, long f);
