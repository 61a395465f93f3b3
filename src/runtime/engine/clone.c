#include "runtime/engine/clone.h"

#include "runtime/os/open_files.h"
#include "runtime/os/seccomp.h"
#include "runtime/os/system.h"
#include "runtime/output/live_file.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { KEPT = 3, READY_SECONDS = 5 };

static int copy; /* its pid, until it is reaped */

static bool is_kept(int descriptor, const int *kept)
{
	return descriptor == kept[0] || descriptor == kept[1] || descriptor == kept[2];
}

static void close_unless_kept(int descriptor, void *kept)
{
	if (!is_kept(descriptor, kept))
		system_close(descriptor);
}

/* A socket that the program closes must not stay open in the copy, nor stay in an epoll set. */
static bool close_others(int *kept)
{
	unsigned first = 0;
	bool closed = true;

	for (int round = 0; round <= KEPT; round++) {
		unsigned next = UINT32_MAX;

		for (int i = 0; i < KEPT; i++)
			next = (unsigned)kept[i] >= first ? (unsigned)smaller(next, (unsigned)kept[i]) : next;
		closed = closed && (first == next || SYSCALL(SYS_close_range, first, next - 1, 0) == 0);
		first = next + 1;
	}
	return closed || open_files_each(0, close_unless_kept, kept);
}

/* If memory runs out, the kernel is to kill the copy rather than the program. */
static void prefer_as_oom_victim(void)
{
	int score = system_open("/proc/self/oom_score_adj", O_WRONLY, 0);

	if (score >= 0) {
		system_write(score, "1000", sizeof "1000" - 1);
		system_close(score);
	}
	SYSCALL(SYS_prctl, PR_SET_NAME, "leaktrace");
}

static void become_copy(const int *kept, int ready)
{
	if (!live_file_make_private() || !close_others((int[KEPT]){ kept[0], kept[1], ready }) ||
	    system_write(ready, "", 1) != 0)
		system_exit(1);
	system_close(ready);
	prefer_as_oom_victim();
}

static bool gets_ready(int ready)
{
	struct pollfd pipe = { ready, POLLIN };
	char byte = 0;

	return SYSCALL(SYS_ppoll, &pipe, 1, &(struct timespec){ READY_SECONDS }) == 1 &&
	       SYSCALL(SYS_read, ready, &byte, 1) == 1;
}

enum clone_side clone_start(const int *kept)
{
	int ready[2] = { -1, -1 };

	if (copy || !seccomp_allows(SYS_wait4, (const long[6]){ 0 }) || SYSCALL(SYS_pipe2, ready, O_CLOEXEC) != 0)
		return CLONE_NONE;
	/* Without an exit signal it is no child to wait(), and a debugger would take it for a thread. */
	long pid = SYSCALL(SYS_clone, CLONE_UNTRACED, NULL);

	if (pid == 0) {
		become_copy(kept, ready[1]);
		return CLONE_COPY;
	}
	system_close(ready[1]);
	copy = pid > 0 ? (int)pid : 0;

	bool is_ready = copy && gets_ready(ready[0]);

	system_close(ready[0]);
	if (copy && !is_ready)
		clone_reap(SYSCALL(SYS_kill, copy, SIGKILL) == 0);
	return is_ready ? CLONE_ORIGINAL : CLONE_NONE;
}

bool clone_reap(bool waits)
{
	if (copy && SYSCALL(SYS_wait4, copy, NULL, __WCLONE | (waits ? 0 : WNOHANG), NULL) != 0)
		copy = 0;
	return !copy;
}

void clone_restart_in_child(void)
{
	copy = 0;
}
