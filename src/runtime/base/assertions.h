/* The runtime's invariants. They are checked only in the build that the test suite runs, which aborts if one fails. */
#pragma once

#include "runtime/base/lock.h"
#include "runtime/os/local.h"

#ifdef LEAKTRACE_ASSERTIONS
#define ASSERT(condition) ((condition) ? (void)0 : assertions_fail(__FILE__, __LINE__, #condition))
#else
#define ASSERT(condition) ((void)sizeof(!(condition)))
#endif

/* The thread that has the process to itself, because it is starting up or has stopped the others; or NULL. */
extern INTERNAL const struct local *_Atomic assertions_sole_thread;

#define ASSERT_WORLD_STOPPED() ASSERT(LOAD_RELAXED(&assertions_sole_thread) == &local)
#define ASSERT_IN_SECTION() ASSERT(local.section || LOAD_RELAXED(&assertions_sole_thread) == &local)
#define ASSERT_LOCKED() ASSERT(lock_is_held() || LOAD_RELAXED(&assertions_sole_thread) == &local)
/* Before a call of the allocator or the loader. */
#define ASSERT_UNLOCKED() ASSERT(!lock_is_held())

_Noreturn void assertions_fail(const char *file, int line, const char *condition);
