/*
 * The slabs that one thread allocates from and frees to, without a lock.
 *
 * A freed slot stays in quarantine for one or two epochs, each of which lasts while the thread frees a certain amount.
 * A slab that has been filled is abandoned, and the thread that next frees one of its blocks claims it; so memory
 * follows the frees, and little stays with a thread that sleeps or has ended. A free to another thread's slab sets a
 * bit, which the owner collects.
 *
 * Call inside a section, and only from the owning thread; or, for a heap that threads share, under the lock.
 */
#pragma once

#include "runtime/blocks/builtin/slab.h"

enum { KEPT_EMPTY_SLABS = 32 };

/* Where the blocks of one class come from. */
struct bin {
	_Atomic uint64_t free; /* a bit for each clean slot, from `cells` on; relaxed, for the statistics */
	uintptr_t negated_start;
	slot_cell *cells;
	uint32_t stride;
	uint32_t slabs_made;
	struct slab *current, *partial;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what other threads read has a cache line to itself */
struct thread_heap {
	/* Bytes of slots: those that it has freed to its own slabs, put in its bins, and freed to others' slabs. */
	_Atomic uint64_t freed, filled, sent;
	int64_t epoch_end; /* a value of `freed` */
	struct slab *waiting;
	struct slab *owned, *next_swept;
	struct slab *empty[KEPT_EMPTY_SLABS]; /* found so when the last epoch ended */
	uint32_t empty_count;
	size_t purged_at; /* runs_peak then */
	/* The rest changes rarely, under the lock. */
	_Alignas(64) _Atomic uint32_t generation; /* if it is not slab_generation, a fork has left its thread behind */
	int tid;
	_Atomic uint8_t used_series; /* a bit for each, so that the statistics leave the other bins untouched */
	struct thread_heap *next;
	_Alignas(64) struct bin bins[CLASSES];
};

/* Bytes that each thread frees in an epoch; 0 leaves that to the heap. Relaxed: any value will do for an epoch. */
extern INTERNAL _Atomic uint64_t thread_heap_epoch;

/* NULL if there is no memory. With a `tid` of 0 it is taken never to end. */
struct thread_heap *thread_heap_create(int tid);
/* The list only grows, at its front, and has the heaps from before a fork too. */
struct thread_heap *thread_heap_first(void);

/* Gives an empty bin another current slab, which has ready slots. Fails if there is no memory. */
bool thread_heap_change_slab(struct thread_heap *self, unsigned class);
/* Frees a slot of any slab. Without `self` it takes no lock and changes no list. */
void thread_heap_free(struct thread_heap *self, struct slab *slab, size_t index);
/* Ends the epoch, or prolongs it. */
void thread_heap_age(struct thread_heap *self);
/*
 * A few blocks that outlive their phase of the program would pin whole slabs. So for each byte by which the heap passes
 * its peak, this gives the kernel up to two from the free pages between such blocks.
 */
void thread_heap_purge_if_growing(struct thread_heap *self);
/* Empties the bins and the quarantine, takes over the slabs of finished threads, and gives back all that are empty. */
void thread_heap_flush(struct thread_heap *self);

/* In bytes of slots, over all heaps. Another thread's share may be a little out of date. */
uint64_t thread_heap_all_in_use(void);

/* Adds to a counter that only this thread changes. */
ALWAYS_INLINE void thread_heap_count(_Atomic uint64_t *own, uint64_t amount)
{
	STORE_RELAXED(own, LOAD_RELAXED(own) + amount);
}

/* For a bin that is not empty. Gives the slot's position from `cells` on. */
ALWAYS_INLINE size_t bin_take(struct bin *bin)
{
	uint64_t free = LOAD_RELAXED(&bin->free);

	STORE_RELAXED(&bin->free, free & (free - 1));
	/* A signal handler may leave by longjmp. That must lose the slot, rather than have it handed out twice. */
	SIGNAL_FENCE();
	return (size_t)__builtin_ctzl(free);
}

ALWAYS_INLINE void thread_heap_put_waiting(struct thread_heap *self, struct slab *slab)
{
	if (slab->is_waiting)
		return;
	slab->is_waiting = true;
	slab->next_waiting = self->waiting;
	SIGNAL_FENCE();
	self->waiting = slab;
}

/* For a slab that `self` owns. Call thread_heap_age() afterwards if that is due. */
ALWAYS_INLINE void thread_heap_free_own(struct thread_heap *self, struct slab *slab, size_t index)
{
	slab->recent[index / 64] |= 1UL << index % 64;
	slab->recent_count++;
	thread_heap_count(&self->freed, slab->stride);
	thread_heap_put_waiting(self, slab);
}

ALWAYS_INLINE bool thread_heap_must_age(const struct thread_heap *self)
{
	return (int64_t)LOAD_RELAXED(&self->freed) > self->epoch_end;
}
