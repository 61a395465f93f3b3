#include "runtime/interpose/guarded.h"

#include "runtime/interpose/faults.h"
#include "runtime/os/process.h"
#include "runtime/os/random.h"
#include "runtime/os/system.h"
#include "runtime/record/guard_errors.h"

#include <errno.h>
#include <string.h>

enum { TABLE_ALIGNMENT = 16, JEMALLOC_ARENA_SHIFT = 20 };

void guarded_start(void)
{
	if (settings.guard == GUARD_OFF)
		return;
	guard_start();
	faults_start();
}

/* An invalid request is the allocator's to refuse, and one for a certain arena is the allocator's to serve. */
static bool can_be_guarded(const struct request *request)
{
	size_t least = request->function == FUNCTION_POSIX_MEMALIGN ? sizeof(void *)
								    : request->function == FUNCTION_ALIGNED_ALLOC;

	return request->alignment >= least && !(request->alignment & (request->alignment - 1)) &&
	       !(request->flags >> JEMALLOC_ARENA_SHIFT);
}

static int64_t random_distance(struct thread *self)
{
	if (settings.guard == GUARD_OFF)
		return INT64_MAX;
	return settings.guard_sample == 1
		       ? 1
		       : 1 + (int64_t)random_exponential(&self->random, (double)settings.guard_sample - 0.5);
}

bool guarded_is_chosen(struct thread *self, const struct request *request)
{
	if (unlikely(!self->until_guard))
		self->until_guard = random_distance(self);
	if (--self->until_guard)
		return false;
	self->until_guard = random_distance(self);
	return request->size >= settings.guard_sizes.min && request->size <= settings.guard_sizes.max &&
	       can_be_guarded(request);
}

static void *take_memory(struct thread *self, const struct request *request, context_id site)
{
	struct slot story = { .size = request->size,
			      .allocated = site,
			      .allocated_tid = self->facts.tid,
			      .function = (uint8_t)request->function };

	size_t least = request->function == FUNCTION_GUARDED_ALLOC ? 1 : settings.guard_align;

	faults_prepare_thread(self);
	return site == UNTRACKED_SITE ? NULL : guard_allocate(story, larger(request->alignment, least));
}

/* The table takes only aligned addresses; the slot has the block's true address and size. */
static void record_guarded(struct thread *self, void *block, size_t size, context_id site)
{
	uintptr_t address = (uintptr_t)block;

	block_table_insert(GRAIN_COARSE, align_down(address, TABLE_ALIGNMENT),
			   address % TABLE_ALIGNMENT + larger(size, 1), site, BLOCK_SPECIAL);
	record_event(self, (struct event){ address, size, site, EVENT_ALLOCATION });
}

void *guarded_allocate(struct thread *self, const struct request *request, context_id site)
{
	void *block = take_memory(self, request, site);

	if (block)
		record_guarded(self, block, request->size, site);
	return block;
}

/* The slot of the block that is released, or NULL if that was an error. */
static struct slot *claim(struct thread *self, const struct release *release, const struct slot *nearest)
{
	struct slot *slot = guard_claim(release->address);

	if (self && slot)
		guard_errors_check_release(self, release, slot);
	else if (self)
		guard_errors_refuse_release(self, release, nearest);
	return slot;
}

static void retire(struct thread *self, const struct release *release, struct slot *slot)
{
	struct block block = { .site = UNTRACKED_SITE };

	block_table_take(align_down(slot->address, TABLE_ALIGNMENT), BLOCK_SPECIAL, &block);
	block.address = slot->address;
	block.size = slot->size;
	calls_count_release(self, &block, release);
	frames_unload((const void *)slot->address);
	guard_retire(slot, self ? context_of_stack(self, release->function, release->caller) : 0,
		     self ? self->facts.tid : system_tid());
}

bool guarded_release(struct thread *self, const struct release *release)
{
	struct slot nearest;

	if (!guard_find(release->address, &nearest))
		return false;
	struct slot *slot = claim(self, release, &nearest);

	if (slot)
		retire(self, release, slot);
	return true;
}

/* The block always moves, so that the guard follows its end and stale pointers fault. */
static void *move_guarded(struct thread *self, const struct release *release, const struct request *request,
			  context_id site, struct slot *old)
{
	void *guarded =
		self && request->size && guarded_is_chosen(self, request) ? take_memory(self, request, site) : NULL;
	void *block = guarded || !request->size ? guarded : heap_allocate(request);

	if (!block && request->size) {
		guard_unclaim(old);
		return NULL;
	}
	if (block && !guarded && self)
		calls_clear(self, block, 0, request);
	if (block)
		memcpy(block, (const void *)old->address, smaller(old->size, request->size));
	retire(self, release, old);
	if (guarded)
		record_guarded(self, block, request->size, site);
	else if (block)
		record_allocation(self, block, request->size, site, BLOCK_MALLOC);
	return block;
}

static void *move_into_guard(struct thread *self, const struct release *release, const struct request *request,
			     context_id site)
{
	struct block old;

	if (!request->size || !block_table_find(release->address, &old) || old.state != BLOCK_MALLOC ||
	    !guarded_is_chosen(self, request))
		return NULL;
	void *block = take_memory(self, request, site);

	if (!block)
		return NULL;
	size_t kept = heap.kind == HEAP_UNKNOWN ? old.size : heap.usable_size((void *)old.address);

	memcpy(block, (const void *)old.address, smaller(kept, request->size));
	block_table_take(old.address, BLOCK_MALLOC, &old);
	calls_count_release(self, &old, release);
	heap_release((void *)old.address, release->function, 0);
	record_guarded(self, block, request->size, site);
	return block;
}

bool guarded_resize(struct thread *self, const struct release *release, const struct request *request, context_id site,
		    void **block)
{
	struct block plain;
	struct slot nearest;

	/* The table answers for most blocks without the lock. */
	if ((block_table_find(release->address, &plain) && plain.state == BLOCK_MALLOC) ||
	    !guard_find(release->address, &nearest))
		return self && (*block = move_into_guard(self, release, request, site));
	struct slot *old = claim(self, release, &nearest);

	*block = old ? move_guarded(self, release, request, site, old) : NULL;
	if (!old)
		errno = ENOMEM;
	return true;
}
