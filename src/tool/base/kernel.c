#include "tool/base/kernel.h"

#include "common/newer_system_calls.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
	long result = syscall(number, a, b, c, d, e, f);

	return result < 0 ? -errno : result;
}

void kernel_close_from(int first)
{
	if (syscall(SYS_close_range, first, ~0U, 0) == 0)
		return;
	/* Before Linux 5.9. The limit may be a billion, so only the open ones are tried. */
	g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);
	long last = directory ? 0 : sysconf(_SC_OPEN_MAX);

	for (const char *name; directory && (name = g_dir_read_name(directory));)
		last = MAX(last, g_ascii_strtoll(name, NULL, 10));
	g_clear_pointer(&directory, g_dir_close);
	for (int descriptor = first; descriptor <= last; descriptor++)
		close(descriptor);
}
