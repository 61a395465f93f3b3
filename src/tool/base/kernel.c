#include "tool/base/kernel.h"

#include <errno.h>
#include <unistd.h>

long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
	long result = syscall(number, a, b, c, d, e, f);

	return result < 0 ? -errno : result;
}
