#include "runtime/base/lock.h"

#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/os/system.h"

enum { SPINS = 200, YIELDS = 100, SLEEP_TIME = MILLISECOND / 5, SLEEPS = 100000, DEPTH_BITS = 8 };

/*
 * The owner's `local` in the high bits, and its recursion count in the low ones; 0 when free. In one word, because a
 * signal handler may take and release the lock between any two instructions of the owner.
 */
static _Atomic uintptr_t state;

static uintptr_t held_once(void)
{
	return (uintptr_t)&local << DEPTH_BITS | 1;
}

static bool is_ours(uintptr_t value)
{
	return value >> DEPTH_BITS == held_once() >> DEPTH_BITS;
}

static bool try_to_acquire(void)
{
	uintptr_t nobody = 0;

	return !LOAD_RELAXED(&state) && atomic_compare_exchange_strong(&state, &nobody, held_once());
}

/*
 * It sleeps rather than waits on a futex: the scan takes a thread in a futex wait for one that is blocked in the
 * allocator.
 */
static void wait_to_acquire(void)
{
	for (unsigned attempt = 0; !try_to_acquire(); attempt++) {
		if (attempt > SPINS + YIELDS + SLEEPS) {
			process_give_up("a thread never left leaktrace's code; was it suspended or killed in malloc?");
			atomic_store(&state, held_once());
			return;
		}
		if (attempt > SPINS + YIELDS)
			system_sleep(SLEEP_TIME);
		else if (attempt > SPINS)
			SYSCALL(SYS_sched_yield);
	}
}

void lock_acquire(void)
{
	ASSERT_IN_SECTION();
	uintptr_t value = LOAD_RELAXED(&state);

	if (is_ours(value))
		STORE_RELAXED(&state, value + 1);
	else
		wait_to_acquire();
}

void lock_release(void)
{
	uintptr_t value = LOAD_RELAXED(&state);

	if (is_ours(value))
		STORE_RELEASE(&state, value == held_once() ? 0 : value - 1);
}

bool lock_is_held(void)
{
	return is_ours(LOAD_RELAXED(&state));
}

void lock_reset(void)
{
	atomic_store(&state, 0);
}

bool lock_is_free(void)
{
	return !LOAD_RELAXED(&state);
}
