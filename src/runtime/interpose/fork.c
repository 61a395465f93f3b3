#include "runtime/interpose/fork.h"

#include "runtime/heap/guard.h"
#include "runtime/interpose/start.h"
#include "runtime/live/profile.h"
#include "runtime/os/lock.h"
#include "runtime/os/process.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/record/errors.h"
#include "runtime/report/findings.h"
#include "runtime/report/journal.h"
#include "runtime/report/requests.h"
#include "runtime/report/standard_error.h"

#include <unistd.h>

/* Guarded by the lock, which the forking thread holds. */
static bool entered_section;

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
	/* Calls from further out than this handler follow, and must not take the section for an abandoned one. */
	if (entered)
		local.section = UINTPTR_MAX;
}

static void in_parent(void)
{
	bool entered = entered_section;

	lock_release();
	if (entered)
		section_leave();
}

static void in_child(void)
{
	struct thread *forker = local.thread;

	lock_reset();
	atomic_store(&local.deferred, 0);
	process_restart_in_child();
	tree_restart_in_child();
	thread_restart_in_child();
	counters_restart_in_child();
	errors_restart_in_child();
	guard_restart_in_child();
	findings_restart_in_child();
	standard_error_restart_in_child();
	journal_restart_in_child();
	requests_restart_in_child();
	live_profile_restart_in_child();
	api_restart_in_child(forker);
	if (entered_section)
		section_leave();
}

/* glibc's fork without handlers. */
EXPORT pid_t _Fork(void)
{
	start_if_needed();
	before_fork();
	pid_t pid = NEXT(_Fork)();

	if (pid == 0)
		in_child();
	else
		in_parent();
	return pid;
}

void fork_start(void)
{
	int (*register_handlers)(void (*)(void), void (*)(void), void (*)(void), void *) =
		symbols_in(symbols_libc(), "__register_atfork").address;

	if (register_handlers(before_fork, in_parent, in_child, NULL) != 0)
		process_give_up("leaktrace could not register its fork handlers");
}
