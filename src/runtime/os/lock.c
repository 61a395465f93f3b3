#include "runtime/os/lock.h"

#include "runtime/os/process.h"
#include "runtime/os/section.h"
#include "runtime/os/system.h"

enum { SPINS = 200, YIELDS = 100, NAP = MILLISECOND / 5, NAPS = 100000 };

static struct local *_Atomic owner;
static unsigned depth; /* guarded by the lock */

static bool try_to_acquire(void)
{
	struct local *nobody = NULL;

	return !LOAD_RELAXED(&owner) && atomic_compare_exchange_strong(&owner, &nobody, &local);
}

/* It naps rather than waits on a futex: the scan takes a thread in a futex wait for one that is blocked in the
 * allocator. */
static void wait_to_acquire(void)
{
	for (unsigned attempt = 0; !try_to_acquire(); attempt++) {
		if (attempt > SPINS + YIELDS + NAPS) {
			process_give_up("a thread never left leaktrace's code; was it suspended or killed in malloc?");
			atomic_store(&owner, &local);
			depth = 0;
			return;
		}
		if (attempt > SPINS + YIELDS)
			system_sleep(NAP);
		else if (attempt > SPINS)
			SYSCALL(SYS_sched_yield);
	}
}

void lock_acquire(void)
{
	if (LOAD_RELAXED(&owner) != &local)
		wait_to_acquire();
	depth++;
}

void lock_release(void)
{
	if (depth && --depth == 0)
		STORE_RELEASE(&owner, NULL);
}

void lock_reset(void)
{
	depth = 0;
	atomic_store(&owner, NULL);
}
