#include "runtime/output/file_limits.h"

#include "runtime/os/kept_file.h"
#include "runtime/os/system.h"

#include <sys/resource.h>

void file_limits_lift(void)
{
	static const int resources[] = { RLIMIT_FSIZE, RLIMIT_NOFILE };
	struct rlimit limit = { 0 };

	for (size_t i = 0; i < COUNT_OF(resources); i++) {
		if (SYSCALL(SYS_prlimit64, 0, resources[i], NULL, &limit) != 0)
			continue;
		limit.rlim_cur = limit.rlim_max;
		SYSCALL(SYS_prlimit64, 0, resources[i], &limit, NULL);
	}
	for (int descriptor = 3; descriptor < 6; descriptor++)
		if (!kept_file_is(descriptor))
			system_close(descriptor);
}
