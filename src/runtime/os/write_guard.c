#include "runtime/os/write_guard.h"

#include "runtime/os/system.h"

#include <time.h>

static const uint64_t write_signals = SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ);

struct write_guard write_guard_begin(void)
{
	struct write_guard guard = { 0 };

	SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &write_signals, &guard.mask, sizeof guard.mask);
	SYSCALL(SYS_rt_sigpending, &guard.pending, sizeof guard.pending);
	return guard;
}

void write_guard_end(struct write_guard guard)
{
	uint64_t ours = write_signals & ~guard.pending;

	while (SYSCALL(SYS_rt_sigtimedwait, &ours, NULL, &(struct timespec){ 0 }, sizeof ours) > 0)
		;
	system_set_signal_mask(guard.mask);
}
