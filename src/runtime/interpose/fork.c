#include "runtime/interpose/fork.h"

#include "runtime/base/lifecycle.h"
#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/finish.h"
#include "runtime/engine/tracking.h"
#include "runtime/os/glibc.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

void streams_lock(void) __asm__("_IO_list_lock");
void streams_unlock(void) __asm__("_IO_list_unlock");
void streams_reset_lock(void) __asm__("_IO_list_resetlock");

/* Guarded by the lock, which the forking thread holds. */
static bool entered_section, locked_streams;

/*
 * These handlers are registered before any other, so they run closest to the fork itself. No other handler can then
 * wait for a thread that waits for the lock. Threads that are in a wrapper at that moment leave nothing half done that
 * the child uses: it takes new trees and rings, and a block's cell is written at once.
 */
static void before_fork(void)
{
	bool entered = SECTION_ENTER();

	lock_acquire();
	entered_section = entered;
	local.is_forking = entered;
	local.section_is_pinned |= entered;
}

static void leave_fork(bool entered)
{
	local.is_forking = false;
	if (entered) {
		local.section_is_pinned = false;
		section_leave();
	}
}

static void in_parent(void)
{
	bool entered = entered_section;

	/* First, or a signal that stops the thread in between would release the lock once more. */
	local.is_forking = false;
	lock_release();
	leave_fork(entered);
}

static void in_child(void)
{
	lock_reset();
	atomic_store(&local.deferred, 0);
	lifecycle_after_fork();
	leave_fork(entered_section);
}

/*
 * After the handlers, fork takes the lock of the list of streams. Its holder may be allocating, and so need the
 * runtime's lock: that one has to come second. Like fork, this leaves the streams alone if there is only one thread.
 */
static void before_libc_fork(void)
{
	bool locks_streams = !glibc_is_single_threaded();

	if (locks_streams)
		streams_lock();
	before_fork();
	locked_streams = locks_streams;
}

static void in_libc_parent(void)
{
	if (locked_streams)
		streams_unlock();
	in_parent();
}

static void in_libc_child(void)
{
	if (locked_streams)
		streams_reset_lock();
	in_child();
}

/* Only fork itself takes the allocator's locks first. After any other, a thread that is gone may hold them. */
static long after_bare_fork(enum heap_function function, long pid)
{
	if (pid == 0) {
		finish_avoid_allocator();
		in_child();
	} else {
		in_parent();
		tracking_create_child(function, (int)pid);
	}
	return pid;
}

/* glibc's fork without handlers. Before 2.34 there is none, but a program may find ours by its name. */
EXPORT pid_t _Fork(void)
{
	lifecycle_start_if_needed();
	if (!NEXT(_Fork))
		return fork();
	before_fork();
	return (pid_t)after_bare_fork(FUNCTION_BARE_FORK, NEXT(_Fork)());
}

/* A child that shares more with its parent could not be checked without disturbing that. */
static bool is_like_fork(uint64_t flags)
{
	return !(flags & (CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_SETTLS));
}

bool fork_is_system_call(long number, long first, long second)
{
	/* The start of struct clone_args. */
	const struct {
		uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack;
	} *arguments = (const void *)first;

#ifdef SYS_fork
	if (number == SYS_fork)
		return true;
#endif
	if (number == SYS_clone3)
		return system_can_read((uintptr_t)&arguments->flags) && system_can_read((uintptr_t)&arguments->stack) &&
		       is_like_fork(arguments->flags) && !arguments->stack;
	return number == SYS_clone && is_like_fork((uint64_t)first) && !second;
}

long fork_by_system_call(long number, long a, long b, long c, long d, long e)
{
	lifecycle_start_if_needed();
	before_fork();
	return after_bare_fork(FUNCTION_SYSCALL, NEXT(syscall)(number, a, b, c, d, e));
}

struct clone_start {
	int (*function)(void *);
	void *argument;
};

static int run_clone(void *data)
{
	const struct clone_start *start = data;

	after_bare_fork(FUNCTION_CLONE, 0);
	_exit(start->function(start->argument));
}

/* The optional arguments are only passed on, so it does no harm to read those that were not given. */
typedef int clone_function(int (*function)(void *), void *stack, int flags, void *argument, pid_t *parent_tid,
			   void *tls, pid_t *child_tid);

EXPORT clone_function wrapped_clone __asm__("clone");
int wrapped_clone(int (*function)(void *), void *stack, int flags, void *argument, pid_t *parent_tid, void *tls,
		  pid_t *child_tid)
{
	if (!function || !is_like_fork((unsigned)flags)) {
		if ((flags & (CLONE_VM | CLONE_FILES)) == CLONE_VM)
			tracking_before_shared_clone();
		int pid = NEXT(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);

		tracking_create_child(FUNCTION_CLONE, flags & CLONE_THREAD ? 0 : pid);
		return pid;
	}
	lifecycle_start_if_needed();
	before_fork();
	return (int)after_bare_fork(FUNCTION_CLONE,
				    NEXT(clone)(run_clone, stack, flags, &(struct clone_start){ function, argument },
						parent_tid, tls, child_tid));
}

static int redirect_to_null(void)
{
	int null = open("/dev/null", O_RDWR);

	if (null < 0)
		return -1;
	for (int descriptor = 0; descriptor <= 2; descriptor++)
		dup2(null, descriptor);
	return null > 2 ? close(null) : 0;
}

/* glibc's own ends the parent, and replaces standard error, by calls that no wrapper sees. */
EXPORT int daemon(int nochdir, int noclose)
{
	pid_t child = fork();

	if (child > 0) {
		if (tracking_kinds & FINDING_CHILDREN)
			tracking_dispose(RESOURCE_CHILD, (uintptr_t)child, UINT64_MAX);
		_exit(0);
	}
	if (child < 0 || setsid() < 0)
		return -1;
	if (!nochdir)
		SYSCALL(SYS_chdir, "/");
	return noclose ? 0 : redirect_to_null();
}

void fork_start(void)
{
	int (*register_handlers)(void (*)(void), void (*)(void), void (*)(void), void *) =
		symbols_in(symbols_libc(), "__register_atfork").address;

	if (register_handlers(before_libc_fork, in_libc_parent, in_libc_child, NULL) != 0)
		process_give_up("leaktrace could not register its fork handlers");
}
