/*
 * Admits the wrappers of an attached process to the runtime's records. A wrapper can be called at any time, also after
 * a detach and in a forked child; unless it is admitted, it only passes the call on. Nothing here is used under a
 * preload.
 */
#pragma once

#include "runtime/os/local.h"

enum { ADMISSION_SHARD_BITS = 5 };

/* All accesses are sequentially consistent: either a wrapper sees it closed, or whoever closed it sees the wrapper. */
struct admission {
	_Atomic uint32_t number; /* of this attachment; 0 while closed */
	struct {
		_Alignas(64) _Atomic int32_t inside;
	} shards[1 << ADMISSION_SHARD_BITS];
};

/* The kernel zeroes it in a forked child, before any fork handler runs. */
extern INTERNAL struct admission *admission;

/* False if the kernel cannot do that. */
bool admission_start(void);
void admission_open(void);
void admission_close(void);
bool admission_is_open(void);
/* Waits a little for the admitted wrappers to leave. Afterwards the records are the caller's alone. */
bool admission_drain(void);
void admission_restart_in_child(void);

ALWAYS_INLINE _Atomic int32_t *admission_own_shard(void)
{
	return &admission->shards[hash_word((uintptr_t)&local) >> (64 - ADMISSION_SHARD_BITS)].inside;
}

ALWAYS_INLINE void admission_leave(void)
{
	atomic_fetch_sub(admission_own_shard(), 1);
}

/* What is admitted must not block. */
ALWAYS_INLINE bool admission_enter(void)
{
	if (!LOAD_RELAXED(&admission->number))
		return false;
	atomic_fetch_add(admission_own_shard(), 1);
	uint32_t number = atomic_load(&admission->number);

	if (unlikely(!number)) {
		admission_leave();
	} else if (unlikely(local.attachment != number)) {
		local.thread = local.quick = NULL;
		local.attachment = number;
	}
	return number;
}
