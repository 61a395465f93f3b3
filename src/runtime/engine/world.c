#include "runtime/engine/world.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/map.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/finish.h"
#include "runtime/engine/interruptions.h"
#include "runtime/engine/requests.h"
#include "runtime/os/arch.h"
#include "runtime/os/fault.h"
#include "runtime/os/glibc.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/record/thread.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>

enum { TIMEOUT_SECONDS = 10, FIRST_DELAY = 20000, LONGEST_DELAY = 5 * MILLISECOND };

/* With each thread's `stopped`, it is sequentially consistent: either side writes its own and then reads the other. */
static _Atomic uint32_t stopping;
/* Written only before the handler that reads it is installed. */
static struct kernel_action glibc_action;

/*
 * The thread that has stopped the others holds this robust mutex, which the kernel marks if that thread dies. A seccomp
 * filter that came through exec can kill it, and then nobody would resume the others or end the process.
 */
static pthread_mutex_t stopper_is_alive;
static bool holds_mutex; /* only the stopper touches it */

static void hold_mutex(void)
{
	pthread_mutexattr_t attributes = { 0 };

	/* Without libpthread there are no other threads. */
	if (!IN_LIBC(pthread_mutexattr_setrobust))
		return;
	IN_LIBC(pthread_mutexattr_setrobust)(&attributes, PTHREAD_MUTEX_ROBUST);
	holds_mutex = IN_LIBC(pthread_mutex_init)(&stopper_is_alive, &attributes) == 0 &&
		      IN_LIBC(pthread_mutex_trylock)(&stopper_is_alive) == 0;
}

static void end_if_stopper_died(void)
{
	static atomic_flag is_ending;

	if (*(volatile int *)&stopper_is_alive.__data.__lock & FUTEX_OWNER_DIED &&
	    !atomic_flag_test_and_set(&is_ending))
		finish_without_check();
}

static void stay_stopped(const ucontext_t *context)
{
	/*
	 * A thread in fork holds the lock while it waits for the allocator's, which a stopped thread may hold. It has
	 * changed nothing yet, and others may need the lock to get out of their sections.
	 */
	bool is_forking = local.is_forking;

	if (is_forking)
		lock_release();
	if (local.thread)
		thread_read_name(local.thread);
	/* Checks again after clearing `stopped`, because the world may have been resumed and stopped once more. */
	while (atomic_load(&stopping)) {
		atomic_store(&local.stopped, context);
		SYSCALL(SYS_futex, &stopping, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){ 1 });
		end_if_stopper_died();
		if (!atomic_load(&stopping))
			atomic_store(&local.stopped, NULL);
	}
	if (is_forking)
		lock_acquire();
}

static void on_broadcast(int signal, siginfo_t *info, void *context)
{
	if (info->si_code == SI_TKILL) {
		if ((uintptr_t)glibc_action.handler > (uintptr_t)SIG_IGN)
			glibc_action.handler(signal, info, context);
		return;
	}
	uint64_t time = glibc_monotonic_time();
	int pid = system_pid();

	/* This thread's own seccomp filter may forbid the question. */
	if (info->si_pid != (pid < 0 ? process.pid : pid)) {
		requests_serve(info, context);
	} else if (local.section && !arch_waits_on_futex(context)) {
		/* One that waits inside the allocator stops there: it may be waiting for a stopped thread. */
		section_defer(signal);
	} else {
		if (atomic_load(&stopping))
			stay_stopped(context);
		requests_serve(NULL, context);
	}
	interruptions_hide(context, time);
}

void world_listen(void)
{
	struct kernel_action former = { 0 };

	SYSCALL(SYS_rt_sigaction, GLIBC_BROADCAST_SIGNAL, NULL, &former, sizeof former.mask);
	if (former.handler == on_broadcast)
		return;
	glibc_action = former;
	system_handle_signal(GLIBC_BROADCAST_SIGNAL, on_broadcast, SA_RESTART | SA_ONSTACK, NULL);
}

struct round {
	struct map signalled; /* by tid */
	size_t running;
	bool complete, is_forbidden;
};

static void stop_thread(uintptr_t descriptor, void *data)
{
	struct round *round = data;
	struct local *theirs = glibc_local_of(descriptor);
	int tid = glibc_tid_of(descriptor);

	if (!tid || theirs == &local || atomic_load(&theirs->stopped))
		return;
	round->running++;
	if (map_get(&round->signalled, (uint64_t)tid) &&
	    !(atomic_load(&theirs->deferred) & SIGNAL_BIT(GLIBC_BROADCAST_SIGNAL)))
		return;
	/* glibc installs its own handler when it starts the first thread, which may be happening just now. */
	world_listen();
	int error = system_pid() < 0 ? -EPERM : system_queue_signal(tid, GLIBC_BROADCAST_SIGNAL);

	if (!error)
		map_put(&round->signalled, (uint64_t)tid, 1);
	round->is_forbidden |= error == -EPERM;
	/* After a bare clone, glibc still lists the parent's threads. */
	round->running -= error == -ESRCH;
}

static void run_round(void *data)
{
	struct round *round = data;

	round->running = 0;
	round->complete = glibc_each_thread(stop_thread, round);
}

bool world_stop(void)
{
	struct round round = { 0 };
	uint64_t waited = 0;
	size_t known = 0;
	bool stopped = false;

	hold_mutex();
	atomic_store(&stopping, 1);
	/* The last thread to stop may have started another that this round missed, so it takes two quiet rounds. */
	for (uint64_t delay = FIRST_DELAY, quiet = 0;
	     !stopped && !round.is_forbidden && waited < (uint64_t)TIMEOUT_SECONDS * SECOND;) {
		quiet = !fault_try(run_round, &round) && round.complete && !round.running ? quiet + 1 : 0;
		stopped = quiet == 2;
		if (quiet)
			continue;
		/* The timeout counts sleeps since the last progress, so time spent suspended does not count. */
		waited = round.running < known ? 0 : waited + delay;
		known = known ? smaller(known, round.running) : round.running;
		system_sleep(delay);
		delay = smaller(2 * delay, LONGEST_DELAY);
	}
	map_free(&round.signalled);
	assertions_sole_thread = stopped ? &local : NULL;
	if (stopped)
		lock_reset();
	else if (round.is_forbidden)
		process_give_up("its seccomp filter forbids stopping its threads for the check; allow getpid and "
				"rt_tgsigqueueinfo");
	else
		process_give_up("a thread did not stop for the check within 10 seconds; it blocks signal 33 or is "
				"stuck in the kernel");
	return stopped;
}

void world_resume(void)
{
	assertions_sole_thread = NULL;
	if (holds_mutex)
		IN_LIBC(pthread_mutex_unlock)(&stopper_is_alive);
	holds_mutex = false;
	atomic_store(&stopping, 0);
	SYSCALL(SYS_futex, &stopping, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void world_restart_in_child(void)
{
	atomic_store(&stopping, 0);
}
