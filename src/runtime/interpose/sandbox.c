#include "runtime/interpose/sandbox.h"

#include "runtime/base/lifecycle.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/os/seccomp.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/output/journal.h"
#include "runtime/output/live_file.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#define ALLOW(number) BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

static const struct sock_filter strict_rules[] = {
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	ALLOW(SYS_read),
	ALLOW(SYS_write),
	ALLOW(SYS_exit),
	ALLOW(SYS_rt_sigreturn),
	BPF_STMT(BPF_RET, SECCOMP_RET_KILL_THREAD),
};

/* Empty if the call installs none. Libraries pass null to find out what the kernel supports. */
static struct sock_fprog program_of(long number, long a, long b, long c)
{
	bool is_strict = number == SYS_prctl ? b == SECCOMP_MODE_STRICT : a == SECCOMP_SET_MODE_STRICT && !b && !c;
	bool is_filter = number == SYS_prctl ? b == SECCOMP_MODE_FILTER : a == SECCOMP_SET_MODE_FILTER;

	if (is_strict)
		return (struct sock_fprog){ COUNT_OF(strict_rules), (struct sock_filter *)strict_rules };
	return is_filter && system_can_read((uintptr_t)c) ? *(const struct sock_fprog *)c : (struct sock_fprog){ 0 };
}

static long install_filter(long number, long a, long b, long c, long d, long e)
{
	struct sock_fprog program = program_of(number, a, b, c);
	long flags = number == SYS_seccomp ? b : 0;
	bool entered = SECTION_ENTER();
	struct seccomp_filter *filter = program.len ? memory_keep(seccomp_filter_size(program.len)) : NULL;

	enum seccomp_reach reach = flags & SECCOMP_FILTER_FLAG_TSYNC ? SECCOMP_ALL_THREADS : SECCOMP_THIS_THREAD;

	reach = process_is_current() ? reach : SECCOMP_VFORK_CHILD;
	bool is_on_first_thread =
		reach == SECCOMP_ALL_THREADS || (reach == SECCOMP_THIS_THREAD && system_tid() == process.pid);

	if (filter)
		journal_keep_open();
	long result = NEXT(syscall)(number, a, b, c, d, e);

	/* Success is 0 or a listener's descriptor. Otherwise a positive result names a thread that could not follow. */
	if (filter && (result == 0 || (result > 0 && flags & SECCOMP_FILTER_FLAG_NEW_LISTENER))) {
		seccomp_add(filter, program, reach);
		if (is_on_first_thread)
			live_file_count_filter();
	}
	if (entered)
		section_leave();
	return result;
}

bool sandbox_is_system_call(long number, long first)
{
	return number == SYS_seccomp || (number == SYS_prctl && (int)first == PR_SET_SECCOMP) || number == SYS_chroot ||
	       number == SYS_pivot_root || (number == SYS_unshare && first & CLONE_NEWNS) ||
	       number == SYS_landlock_restrict_self;
}

long sandbox_system_call(long number, long a, long b, long c, long d, long e)
{
	lifecycle_start_if_needed();
	if (number == SYS_seccomp)
		return install_filter(number, (unsigned)a, (unsigned)b, c, 0, 0);
	if (number == SYS_prctl)
		return install_filter(number, a, b, c, d, e);
	journal_keep_open();
	return NEXT(syscall)(number, a, b, c, d, e);
}

EXPORT int wrapped_prctl(int option, long b, long c, long d, long e) __asm__("prctl");
int wrapped_prctl(int option, long b, long c, long d, long e)
{
	if (unlikely(option == PR_SET_SECCOMP))
		return (int)sandbox_system_call(SYS_prctl, option, b, c, d, e);
	return NEXT(prctl)(option, b, c, d, e);
}

/* fakechroot and its like have their own, further on. */
EXPORT int chroot(const char *path)
{
	lifecycle_start_if_needed();
	journal_keep_open();
	return NEXT(chroot)(path);
}

EXPORT int pivot_root(const char *new_root, const char *old_root);
int pivot_root(const char *new_root, const char *old_root)
{
	return (int)sandbox_system_call(SYS_pivot_root, (long)new_root, (long)old_root, 0, 0, 0);
}

EXPORT int unshare(int flags)
{
	lifecycle_start_if_needed();
	if (flags & CLONE_NEWNS)
		journal_keep_open();
	return NEXT(unshare)(flags);
}

EXPORT int setns(int fd, int nstype)
{
	lifecycle_start_if_needed();
	if (!nstype || nstype & CLONE_NEWNS)
		journal_keep_open();
	return NEXT(setns)(fd, nstype);
}
