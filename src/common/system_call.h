/* The hook through which code shared by the runtime and the command makes system calls. */
#pragma once

/* Each side supplies its own. It returns -errno on failure. */
typedef long system_call(long number, long a, long b, long c, long d, long e, long f);
