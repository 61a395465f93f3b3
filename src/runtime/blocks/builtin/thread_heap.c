#include "runtime/blocks/builtin/thread_heap.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/blocks/builtin/redzone.h"
#include "runtime/blocks/builtin/shape.h"
#include "runtime/blocks/builtin/slab_list.h"
#include "runtime/os/arch.h"
#include "runtime/os/system.h"

/*
 * A test that frees a few megabytes loses nothing to a long quarantine, and is where verdicts are wanted most. A
 * program that goes on is quicker if what it reuses is still in the processor's cache.
 */
enum { EARLY_EPOCH = 384 << 10, EARLY_FREES = 16 << 20, LATER_EPOCH = 48 << 10 };
enum { FEW_FREES = 512, FEW_FREES_BYTES = 3 << 20, FEW_HEAPS = 8 };
enum { SWEPT_AT_ONCE = 4, PROBE_PERIOD = 256 << 10, PURGE_PERIOD = 1 << 20, PURGE_FROM = 16 << 20 };

_Atomic uint64_t thread_heap_epoch;

static struct thread_heap *_Atomic first;
static _Atomic uint32_t heap_count;   /* relaxed: it only shares out the quarantine */
static _Atomic uint64_t nested_frees; /* in bytes of slots */

static void begin_epoch(struct thread_heap *self)
{
	uint64_t freed = LOAD_RELAXED(&self->freed), chosen = LOAD_RELAXED(&thread_heap_epoch);
	uint64_t early = freed < EARLY_FREES && LOAD_RELAXED(&self->filled) < 4 * EARLY_FREES ? EARLY_EPOCH : 0;
	/* The first heap is the one that threads share, and sees little. */
	uint64_t length = (chosen ? chosen : early) / larger(LOAD_RELAXED(&heap_count) - 1, 1);

	self->epoch_end = (int64_t)(freed + larger(length, LATER_EPOCH));
}

struct thread_heap *thread_heap_create(int tid)
{
	static struct thread_heap earliest[2] BULKY;

	lock_acquire();
	uint32_t count = LOAD_RELAXED(&heap_count);
	struct thread_heap *self = count < COUNT_OF(earliest) ? &earliest[count] : page_map_new_memory(sizeof *self);

	if (self) {
		STORE_RELAXED(&self->generation, slab_generation);
		self->tid = tid;
		self->next = LOAD_RELAXED(&first);
		STORE_RELAXED(&heap_count, count + 1);
		begin_epoch(self);
		STORE_RELEASE(&first, self);
	}
	lock_release();
	return self;
}

struct thread_heap *thread_heap_first(void)
{
	return LOAD_ACQUIRE(&first);
}

static void disown(struct thread_heap *self, struct slab *slab)
{
	if (self->next_swept == slab)
		self->next_swept = slab->owned.next;
	slab_list_remove(slab, OWNED);
	slab_list_remove(slab, PARTIAL);
}

static void retire(struct thread_heap *self, struct slab *slab)
{
	if (slab->has_redzones)
		redzone_check_freed(slab);
	disown(self, slab);
	lock_acquire();
	slab_retire(slab);
	lock_release();
}

/*
 * The quarantine.
 */

/* Takes over what other threads have freed. That counts towards the epoch, or a mere producer's would never end. */
static bool collect(struct thread_heap *self, struct slab *slab)
{
	unsigned count = 0;

	for (size_t word = 0; word < SLAB_WORDS; word++) {
		if (!LOAD_RELAXED(&slab->remote[word]))
			continue;
		uint64_t bits = atomic_exchange_explicit(&slab->remote[word], 0, memory_order_acquire);

		slab->recent[word] |= bits;
		count += count_bits(bits);
	}
	if (!count)
		return false;
	slab->recent_count += count;
	self->epoch_end -= (int64_t)count * slab->stride;
	thread_heap_put_waiting(self, slab);
	return true;
}

static void sweep(struct thread_heap *self)
{
	for (int i = 0; i < SWEPT_AT_ONCE && self->owned; i++) {
		struct slab *slab = self->next_swept ? self->next_swept : self->owned;

		self->next_swept = slab->owned.next;
		collect(self, slab);
	}
}

/* A slab is not worth going back to for the odd slot. */
static bool has_enough_ready(const struct slab *slab)
{
	return slab->ready_count > slab->slots / 16;
}

static bool is_empty(const struct slab *slab)
{
	return slab->ready_count == slab->slots && !slab->is_current;
}

/*
 * Puts a slab where its free slots say. A free by another thread just as it is abandoned is collected by whoever claims
 * it, and it has other blocks whose frees will.
 */
static void settle(struct thread_heap *self, struct slab *slab)
{
	if (slab->is_current || slab->partial.link)
		return;
	if (has_enough_ready(slab)) {
		slab_list_add(&self->bins[slab->class].partial, slab, PARTIAL);
	} else if (slab->was_current && !slab->is_waiting && !collect(self, slab)) {
		disown(self, slab);
		STORE_RELEASE(&slab->owner, NULL);
	}
}

static void age_slab(struct thread_heap *self, struct slab *slab)
{
	for (size_t word = 0; word < SLAB_WORDS; word++) {
		slab->ready[word] |= slab->older[word];
		slab->older[word] = slab->recent[word];
		slab->recent[word] = 0;
	}
	slab->ready_count += slab->older_count;
	slab->is_purged = false;
	slab->older_count = slab->recent_count;
	slab->recent_count = 0;
	slab->is_waiting = false;
	if (slab->older_count)
		thread_heap_put_waiting(self, slab);
	else
		collect(self, slab);
	if (is_empty(slab) && self->empty_count == KEPT_EMPTY_SLABS)
		return retire(self, slab);
	if (is_empty(slab))
		self->empty[self->empty_count++] = slab;
	settle(self, slab);
}

/* Those that have found no use for a whole epoch. */
static void retire_empty(struct thread_heap *self)
{
	while (self->empty_count) {
		struct slab *slab = self->empty[--self->empty_count];

		if (slab)
			retire(self, slab);
	}
}

/* A few dozen buffers must not push out all that a test has freed. */
static bool has_seen_few_frees(const struct thread_heap *self)
{
	size_t frees = 0;

	if (LOAD_RELAXED(&thread_heap_epoch) || LOAD_RELAXED(&self->freed) > FEW_FREES_BYTES ||
	    LOAD_RELAXED(&heap_count) > FEW_HEAPS)
		return false;
	for (const struct slab *slab = self->waiting; slab && frees < FEW_FREES; slab = slab->next_waiting)
		frees += slab->recent_count;
	return frees && frees < FEW_FREES;
}

static void end_epoch(struct thread_heap *self)
{
	retire_empty(self);
	sweep(self);
	struct slab *slab = self->waiting;

	self->waiting = NULL;
	begin_epoch(self);
	for (struct slab *next; slab; slab = next) {
		next = slab->next_waiting;
		age_slab(self, slab);
	}
}

void thread_heap_age(struct thread_heap *self)
{
	if (self->epoch_end > 0 && has_seen_few_frees(self))
		self->epoch_end += LATER_EPOCH;
	else
		end_epoch(self);
}

/*
 * Changes of owner.
 */

/* Nothing is trusted but the bitmaps, because a fork may have caught the last owner at any instruction. */
static void adopt(struct thread_heap *self, struct slab *slab)
{
	unsigned count = 0;

	for (size_t word = 0; word < SLAB_WORDS; word++) {
		slab->recent[word] |= slab->older[word] | slab->ready[word];
		slab->older[word] = slab->ready[word] = 0;
		count += slab->recent[word] ? count_bits(slab->recent[word]) : 0;
	}
	slab->recent_count = (uint16_t)count;
	slab->older_count = slab->ready_count = 0;
	slab->fresh_from = slab->slots;
	slab->is_waiting = slab->is_current = slab->was_current = false;
	slab->partial.link = NULL;
	slab_list_add(&self->owned, slab, OWNED);
	thread_heap_put_waiting(self, slab);
}

static void leave_current(struct thread_heap *self, struct bin *bin)
{
	struct slab *slab = bin->current;
	uint64_t unused = LOAD_RELAXED(&bin->free);

	STORE_RELAXED(&bin->free, 0);
	bin->current = NULL;
	if (unused) {
		slab->ready[(bin->cells - slab->cells) / 64] |= unused;
		slab->ready_count += count_bits(unused);
		thread_heap_count(&self->filled, -(uint64_t)count_bits(unused) * slab->stride);
	}
	STORE_RELAXED(&slab->generation, slab_generation);
	slab->is_current = false;
	settle(self, slab);
}

static void empty_bins(struct thread_heap *self)
{
	for (struct bin *bin = self->bins; bin < self->bins + CLASSES; bin++)
		if (bin->current)
			leave_current(self, bin);
}

/* To a child that shares the memory, as after vfork, the kernel denies that any of the parent's threads exists. */
static bool has_ended(const struct thread_heap *other)
{
	return other->tid && LOAD_RELAXED(&other->generation) == slab_generation && !system_thread_exists(other->tid) &&
	       process_is_current();
}

/* The other heap is left empty, for the next thread that takes over its owner's record. */
static void absorb_if_ended(struct thread_heap *self, struct thread_heap *other)
{
	lock_acquire();
	if (other != self && has_ended(other)) {
		empty_bins(other);
		for (struct slab *slab; (slab = other->owned);) {
			disown(other, slab);
			STORE_RELAXED(&slab->owner, self);
			adopt(self, slab);
			collect(self, slab);
		}
		other->waiting = NULL;
		other->empty_count = 0;
		other->tid = 0;
		self->epoch_end = -1;
	}
	lock_release();
}

/* Nothing runs when a thread ends, so the others look for that as they free its blocks or need more memory. */
static void absorb_next_if_ended(struct thread_heap *self)
{
	static struct thread_heap *cursor; /* guarded by the lock */
	static size_t mapped_when_probed;

	lock_acquire();
	for (int i = 0; runs_figures.mapped != mapped_when_probed && i < SWEPT_AT_ONCE; i++)
		absorb_if_ended(self, cursor = cursor && cursor->next ? cursor->next : thread_heap_first());
	mapped_when_probed = runs_figures.mapped;
	lock_release();
}

static bool claim(struct thread_heap *self, struct slab *slab, struct thread_heap *owner)
{
	if ((owner && LOAD_RELAXED(&owner->generation) == slab_generation) ||
	    !atomic_compare_exchange_strong_explicit(&slab->owner, &owner, self, memory_order_acquire,
						     memory_order_relaxed))
		return false;
	adopt(self, slab);
	return true;
}

void thread_heap_free(struct thread_heap *self, struct slab *slab, size_t index)
{
	struct thread_heap *owner = LOAD_ACQUIRE(&slab->owner);
	uint32_t stride = slab->stride;

	if (self && (owner == self || claim(self, slab, owner)))
		return thread_heap_free_own(self, slab, index);
	/* The owner may retire the slab as soon as it sees this. */
	atomic_fetch_or_explicit(&slab->remote[index / 64], 1UL << index % 64, memory_order_release);
	if (!self)
		return (void)atomic_fetch_add_explicit(&nested_frees, stride, memory_order_relaxed);
	thread_heap_count(&self->sent, stride);
	if (LOAD_RELAXED(&self->sent) % PROBE_PERIOD < stride && owner)
		absorb_if_ended(self, owner);
}

void thread_heap_purge_if_growing(struct thread_heap *self)
{
	size_t peak = LOAD_RELAXED(&runs_peak), bytes = 0;

	if (peak < self->purged_at + PURGE_PERIOD)
		return;
	size_t wanted = self->purged_at ? peak - self->purged_at : 0;
	struct slab *slab = self->next_swept ? self->next_swept : self->owned;

	self->purged_at = peak;
	for (size_t tries = wanted / PAGE; slab && tries && bytes < 2 * wanted && peak >= PURGE_FROM;
	     tries--, slab = slab->owned.next)
		bytes += is_empty(slab) ? 0 : slab_purge(slab);
	self->next_swept = slab;
}

void thread_heap_flush(struct thread_heap *self)
{
	for (struct thread_heap *other = thread_heap_first(); other; other = other->next)
		absorb_if_ended(self, other);
	empty_bins(self);
	for (struct slab *slab = self->owned; slab; slab = slab->owned.next)
		collect(self, slab);
	end_epoch(self);
	end_epoch(self);
	self->empty_count = 0;
	for (struct slab *slab = self->owned, *next; slab; slab = next) {
		next = slab->owned.next;
		if (is_empty(slab))
			retire(self, slab);
		else
			slab_purge(slab);
	}
}

/*
 * Finding a slab with free slots.
 */

static struct slab *make_slab(struct thread_heap *self, unsigned class)
{
	struct slab_shape shape = shape_of_class(class, self->bins[class].slabs_made);

	lock_acquire();
	struct slab *slab = slab_create(&shape);

	if (slab)
		STORE_RELAXED(&slab->owner, self);
	if (!self->bins[class].slabs_made)
		self->used_series |= 1U << class_series(class);
	absorb_next_if_ended(self);
	lock_release();
	if (!slab)
		return NULL;
	self->bins[class].slabs_made += self->bins[class].slabs_made < UINT32_MAX;
	for (size_t word = 0; 64 * word < shape.slots; word++)
		slab->ready[word] = UINT64_MAX >> (64 - smaller(shape.slots - 64 * word, 64));
	slab->ready_count = slab->slots;
	slab->fresh_from = page_map_first_dirty(slab->pages).start < slab->pages.end ? slab->slots : 0;
	slab_list_add(&self->owned, slab, OWNED);
	return slab;
}

/* Gives a new slab, unless the class has a partial one afterwards, or there is no memory. */
static NOINLINE struct slab *find_free_slots(struct thread_heap *self, unsigned class)
{
	sweep(self);
	if (thread_heap_must_age(self))
		thread_heap_age(self);
	if (self->bins[class].partial)
		return NULL;
	thread_heap_purge_if_growing(self);
	return make_slab(self, class);
}

static struct slab *next_slab(struct thread_heap *self, unsigned class)
{
	struct slab **partial = &self->bins[class].partial, *slab = NULL;

	if (!*partial) {
		slab = find_free_slots(self, class);
		arch_clear_dead_frames();
	}
	if (slab || !(slab = *partial))
		return slab;
	slab->is_purged = false;
	slab_list_remove(slab, PARTIAL);
	for (uint32_t i = 0; slab->ready_count == slab->slots && i < self->empty_count; i++)
		if (self->empty[i] == slab)
			self->empty[i] = NULL;
	return slab;
}

bool thread_heap_change_slab(struct thread_heap *self, unsigned class)
{
	struct bin *bin = &self->bins[class];

	if (bin->current)
		leave_current(self, bin);
	return (bin->current = next_slab(self, class));
}

uint64_t thread_heap_all_in_use(void)
{
	int64_t in_use = -(int64_t)LOAD_RELAXED(&nested_frees);

	for (const struct thread_heap *each = thread_heap_first(); each; each = each->next) {
		in_use +=
			(int64_t)(LOAD_RELAXED(&each->filled) - LOAD_RELAXED(&each->freed) - LOAD_RELAXED(&each->sent));
		for (unsigned class = 0; class < CLASSES; class ++)
			if (LOAD_RELAXED(&each->used_series) >> class_series(class) & 1 &&
			    LOAD_RELAXED(&each->bins[class].free))
				in_use -= (int64_t)(count_bits(LOAD_RELAXED(&each->bins[class].free)) *
						    class_slot_size(class));
	}
	return in_use > 0 ? (uint64_t)in_use : 0;
}
