#include "runtime/blocks/builtin/builtin.h"

#include "runtime/base/assertions.h"
#include "runtime/blocks/builtin/large.h"
#include "runtime/blocks/builtin/redzone.h"
#include "runtime/blocks/builtin/refill.h"
#include "runtime/blocks/clear.h"
#include "runtime/os/arch.h"

/* Many threads allocate next to nothing, and a page for each class would be most of their memory. */
enum { SHARED_ALLOWANCE = 64 << 10, LEAST_CHARGE = 256 };
enum { LARGE_QUARANTINE = 512 << 10, SMALLEST_KEPT_LARGE = 8 << 10 };

uint8_t builtin_quick_classes[BUILTIN_QUICK_SIZE / GRANULE + 1];
bool builtin_is_in_use;

/* Never written. */
static struct thread_heap empty_heap BULKY;
/* Guarded by the lock. */
static struct thread_heap *shared_heap, *inherited_heap;

void builtin_start(uint64_t quarantine)
{
	if (builtin_is_in_use)
		return;
	for (size_t i = 0; i < COUNT_OF(builtin_quick_classes); i++)
		builtin_quick_classes[i] = (uint8_t)class_for(0, i * GRANULE + 1);
	thread_heap_epoch = quarantine;
	large_quarantine = quarantine ? quarantine : LARGE_QUARANTINE;
	shared_heap = thread_heap_create(0);
	builtin_is_in_use = true;
}

void builtin_set_small_quarantine(uint64_t quarantine)
{
	STORE_RELAXED(&thread_heap_epoch, quarantine);
}

void builtin_start_thread(struct builtin_thread *self, bool is_first)
{
	self->heap = inherited_heap ? inherited_heap : &empty_heap;
	self->shared_allowance = is_first ? 0 : SHARED_ALLOWANCE;
	inherited_heap = NULL;
}

void builtin_set_tid(struct builtin_thread *self, int tid)
{
	ASSERT_LOCKED();
	self->tid = tid;
	if (self->heap != &empty_heap)
		self->heap->tid = tid;
}

void builtin_restart_in_child(const struct builtin_thread *surviving)
{
	if (!builtin_is_in_use)
		return;
	slab_generation++;
	if (surviving && surviving->heap != &empty_heap)
		inherited_heap = surviving->heap;
	if (inherited_heap) {
		STORE_RELAXED(&inherited_heap->generation, slab_generation);
		inherited_heap->tid = 0;
	}
	STORE_RELAXED(&shared_heap->generation, slab_generation);
	redzone_restart_in_child();
}

/* Takes the lock if it gives the shared heap. */
static NOINLINE struct thread_heap *open_first_heap(struct builtin_thread *self, size_t size)
{
	struct thread_heap *own = NULL;

	if ((self->shared_allowance -= (int64_t)larger(size, LEAST_CHARGE)) < 0 &&
	    (own = thread_heap_create(self->tid)))
		return self->heap = own;
	lock_acquire();
	return shared_heap;
}

static bool has_own_heap(const struct builtin_thread *self)
{
	return self->heap != &empty_heap && !builtin_is_frozen();
}

void builtin_age(struct builtin_thread *self)
{
	if (has_own_heap(self))
		thread_heap_age(self->heap);
}

static struct thread_heap *open_heap(struct builtin_thread *self, size_t size)
{
	return likely(has_own_heap(self)) ? self->heap : open_first_heap(self, size);
}

static void close_heap(struct thread_heap *opened)
{
	if (unlikely(opened == shared_heap))
		lock_release();
}

static struct place_in_slab take_slot(struct thread_heap *from, unsigned class)
{
	struct bin *bin = &from->bins[class];

	if (!LOAD_RELAXED(&bin->free) && !refill_bin(from, class))
		return (struct place_in_slab){ 0 };
	return (struct place_in_slab){ bin->current, (size_t)(bin->cells - bin->current->cells) + bin_take(bin) };
}

static size_t padding_for(bool has_redzones)
{
	return has_redzones ? REDZONE_AFTER + REDZONE_BEFORE : 1;
}

/* A signal handler may call exit at any point, so the block becomes live only once it has its canaries and a pointer.
 */
static void *hand_out(struct place_in_slab slot, const struct request *request, context_id site)
{
	if (slot.slab->has_redzones) {
		slab_set_size(slot.slab, slot.index, request->size);
		redzone_arm(slot.slab, slot.index, request);
	}
	void *block = (void *)(slot.index * slot.slab->stride - slot.slab->negated_start);

	COMPUTE_NOW(block);
	SIGNAL_FENCE();
	slab_set_block(slot.slab, slot.index, request->size, site, block_state_for(request->function));
	return block;
}

static void *allocate(struct builtin_thread *self, const struct request *request, context_id site, bool has_redzones)
{
	size_t alignment = larger(request->alignment, GRANULE), length = request->size + padding_for(has_redzones);
	unsigned series = (alignment > GRANULE ? SERIES_ALIGNED : 0) | (has_redzones ? SERIES_REDZONE : 0);
	struct place_in_slab slot = { 0 };

	if (alignment > PAGE || align_up(length, alignment) > LARGEST_SLOT) {
		if (has_own_heap(self))
			thread_heap_purge_if_growing(self->heap);
		slot.slab = large_allocate(has_redzones ? alignment : 0, length, alignment, has_redzones);
	} else {
		struct thread_heap *from = open_heap(self, length);

		slot = take_slot(from, class_for(series, align_up(length, alignment)));
		close_heap(from);
		if (slot.slab && has_redzones)
			redzone_reuse(slot.slab, slot.index);
	}
	return slot.slab ? hand_out(slot, request, site) : NULL;
}

/* A thread without a heap of its own has to take the general path. */
void *builtin_refill_and_allocate(struct builtin_thread *self, size_t size, context_id site, enum block_state state)
{
	if (!has_own_heap(self) || !refill_bin(self->heap, builtin_quick_classes[size / GRANULE]))
		return NULL;
	return builtin_allocate_quickly(self, size, site, state);
}

void *builtin_allocate(struct builtin_thread *self, const struct request *request, context_id site, bool has_redzones)
{
	if (request->size > PTRDIFF_MAX || builtin_is_frozen())
		return NULL;
	void *block = allocate(self, request, site, has_redzones);

	/* A request that no machine could meet is no reason to give up the quarantine. */
	if (likely(block) || request->size >> 40)
		return block;
	builtin_flush(self);
	large_flush();
	return allocate(self, request, site, has_redzones);
}

void builtin_release(struct builtin_thread *self, struct place_in_slab slot, context_id freed)
{
	self = builtin_is_frozen() ? NULL : self;
	if (unlikely(LOAD_RELAXED(&slot.slab->is_altered)))
		large_restore_pages(slot.slab);
	if (slot.slab->has_redzones)
		redzone_fill(slot.slab, slot.index, freed);
	if (slot.slab->is_large) {
		(self ? large_free : large_free_later)(slot.slab);
		return arch_clear_dead_frames();
	}
	if (!self)
		return thread_heap_free(NULL, slot.slab, slot.index);
	struct thread_heap *to = open_heap(self, 0);

	thread_heap_free(to, slot.slab, slot.index);
	if (thread_heap_must_age(to)) {
		thread_heap_age(to);
		arch_clear_dead_frames();
	}
	close_heap(to);
}

/* A block that has shrunk a lot moves, or a million trimmed buffers would each keep their first size. */
static bool may_stay(const struct slab *slab, size_t old_size, size_t length)
{
	if (slab->is_large)
		return length >= smaller(old_size, SMALLEST_KEPT_LARGE) && !LOAD_RELAXED(&slab->is_altered);
	return length <= slab->stride &&
	       (length > old_size ||
		slab->stride - length < larger(SMALLEST_SLOT, slab->stride / (slab->has_details ? 4 : 16)));
}

void *builtin_resize(struct place_in_slab slot, const struct request *request, context_id site)
{
	struct slab *slab = slot.slab;
	size_t old_size = slab_block(slab, slot.index).size, length = request->size + padding_for(slab->has_redzones);

	if (request->size > PTRDIFF_MAX || builtin_is_frozen() || !may_stay(slab, old_size, length))
		return NULL;
	struct range canary = slab->has_redzones ? redzone_canary_after(slab, slot.index) : (struct range){ 0 };
	uintptr_t old_start = slab_start(slab);

	if (slab->is_large && !(slot.slab = large_resize(slab, length)))
		return NULL;
	char *block = (char *)(slot.index * slot.slab->stride - slot.slab->negated_start);

	/* What a shrinking block gives up would come back when it grows, and so would a canary. */
	if (request->size < old_size)
		clear_bytes(block + request->size, smaller(old_size, slab_room(slot.slab)) - request->size);
	else if (canary.start)
		clear_bytes((char *)(canary.start - old_start + slab_start(slot.slab)), canary.end - canary.start);
	return hand_out(slot, request, site);
}

bool builtin_holds(uintptr_t address)
{
	return builtin_is_in_use && (slab_around(address) || range_set_holds(&runs_mapped, address));
}

void builtin_flush(struct builtin_thread *self)
{
	if (builtin_is_frozen())
		return;
	lock_acquire();
	if (has_own_heap(self))
		thread_heap_flush(self->heap);
	thread_heap_flush(shared_heap);
	lock_release();
}

bool builtin_trim(struct builtin_thread *self)
{
	if (builtin_is_frozen())
		return false;
	lock_acquire();
	size_t held = runs_figures.in_use + runs_figures.dirty;

	builtin_flush(self);
	large_flush();
	slab_trim();
	bool has_shrunk = runs_figures.in_use + runs_figures.dirty < held;

	lock_release();
	return has_shrunk;
}

struct builtin_figures builtin_figures(void)
{
	lock_acquire();
	struct large_figures large = large_figures();
	struct builtin_figures figures = { smaller(thread_heap_all_in_use() + large.bytes, runs_figures.in_use),
					   large.huge_blocks,
					   large.huge_bytes,
					   runs_figures.in_use,
					   runs_figures.dirty,
					   runs_figures.mapped };

	lock_release();
	return figures;
}
