#include "runtime/blocks/builtin/large.h"

#include "runtime/base/assertions.h"
#include "runtime/blocks/builtin/redzone.h"
#include "runtime/blocks/clear.h"
#include "runtime/os/system.h"

#include <sys/mman.h>

enum {
	FEWEST_HEADS = 4,
	LATER_HEADS = 16,
	EARLY_HEADS = 512,
	EARLY_FREES = 1024,
	EARLY_BYTES = 256 << 20,
	WORTH_REMAPPING = 256 << 10
};
enum { HUGE_SIZE = 128 << 10 };
#define LARGEST_LENGTH (1UL << 47)

uint64_t large_quarantine;

struct queue {
	struct slab *oldest, *newest;
	size_t count, bytes;
};

/* Guarded by the lock. */
static struct queue whole, heads;
static struct large_figures live;
static size_t frees, freed_bytes;
static struct slab *_Atomic freed_later;

static size_t size_of(const struct slab *slab)
{
	return slab->pages.end - slab->pages.start;
}

static void push(struct queue *queue, struct slab *slab)
{
	slab->next_waiting = NULL;
	*(queue->count++ ? &queue->newest->next_waiting : &queue->oldest) = slab;
	queue->newest = slab;
	queue->bytes += size_of(slab);
}

static struct slab *pop(struct queue *queue)
{
	struct slab *slab = queue->oldest;

	queue->oldest = slab->next_waiting;
	queue->count--;
	queue->bytes -= size_of(slab);
	return slab;
}

static uintptr_t end_of_head(const struct slab *slab)
{
	return align_up(slab_start(slab) + 1, system_page_size);
}

/* Early on, as in most tests, a long quarantine is worth its page faults. */
static bool is_early(void)
{
	return frees <= EARLY_FREES && freed_bytes <= EARLY_BYTES;
}

static void keep_head(struct slab *slab)
{
	if (slab->has_redzones)
		redzone_check_freed(slab);
	slab_shorten(slab, end_of_head(slab));
	push(&heads, slab);
	while (heads.count > FEWEST_HEADS && heads.bytes > (size_t)PAGE * (is_early() ? EARLY_HEADS : LATER_HEADS))
		slab_retire(pop(&heads));
}

static void account(size_t size, int64_t sign)
{
	live.bytes += (size_t)sign * size;
	live.huge_blocks += size >= HUGE_SIZE ? (size_t)sign : 0;
	live.huge_bytes += size >= HUGE_SIZE ? (size_t)sign * size : 0;
}

static void put_in_quarantine(struct slab *slab)
{
	account(size_of(slab), -1);
	frees++;
	freed_bytes += size_of(slab);
	/* Only the start of a block with redzones is filled, and has to wait. */
	if (slab->has_redzones)
		slab_shorten(slab, smaller(slab->pages.end,
					   align_up(slab_start(slab) + REDZONE_MOST_FILLED, system_page_size)));
	if (size_of(slab) > large_quarantine && !slab->has_redzones)
		return keep_head(slab);
	push(&whole, slab);
	while (whole.count > 1 && whole.bytes > large_quarantine)
		keep_head(pop(&whole));
}

static void lock_and_catch_up(void)
{
	lock_acquire();
	for (struct slab *slab = LOAD_RELAXED(&freed_later) ? atomic_exchange(&freed_later, NULL) : NULL, *next; slab;
	     slab = next) {
		next = slab->next_waiting;
		put_in_quarantine(slab);
	}
}

void large_restore_pages(const struct slab *slab)
{
	SYSCALL(SYS_mmap, slab->pages.start, size_of(slab), PROT_READ | PROT_WRITE,
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

void large_free(struct slab *slab)
{
	lock_and_catch_up();
	put_in_quarantine(slab);
	lock_release();
}

void large_free_later(struct slab *slab)
{
	slab->next_waiting = atomic_load(&freed_later);
	while (!atomic_compare_exchange_weak(&freed_later, &slab->next_waiting, slab))
		;
}

void large_flush(void)
{
	lock_and_catch_up();
	while (whole.count)
		keep_head(pop(&whole));
	while (heads.count)
		slab_retire(pop(&heads));
	lock_release();
}

struct large_figures large_figures(void)
{
	ASSERT_LOCKED();
	return live;
}

/* The first pages keep free runs apart. */
static void make_room(size_t size)
{
	while (!is_early() && heads.count > FEWEST_HEADS && !runs_have_dirty(size))
		slab_retire(pop(&heads));
}

static void clear(struct range pages)
{
	for (struct range dirty; (dirty = page_map_first_dirty(pages)).start < pages.end; pages.start = dirty.end)
		clear_large((char *)dirty.start, dirty.end - dirty.start);
}

static struct slab_shape shape_for(size_t lead, size_t length, size_t alignment, bool has_redzones)
{
	return (struct slab_shape){ ARENA_SPARSE,
				    align_up(lead + length, system_page_size),
				    larger(alignment, system_page_size),
				    lead,
				    .slots = 1,
				    .has_details = true,
				    .has_redzones = has_redzones };
}

struct slab *large_allocate(size_t lead, size_t length, size_t alignment, bool has_redzones)
{
	if (length > LARGEST_LENGTH || alignment > LARGEST_LENGTH)
		return NULL;
	struct slab_shape shape = shape_for(lead, length, alignment, has_redzones);

	lock_and_catch_up();
	make_room(shape.size);
	struct slab *slab = slab_create(&shape);

	account(shape.size, slab != NULL);
	lock_release();
	if (slab)
		clear(slab->pages);
	return slab;
}

/* The old record stays, with the first page, as that of a freed block. */
static struct slab *remap(struct slab *old, const struct slab_shape *shape)
{
	struct slab *slab = slab_create_record(shape);
	uintptr_t start = slab ? runs_remap(old->pages, shape->size) : 0;

	if (!start || start == old->pages.start) {
		if (slab)
			slab_retire(slab);
		return start ? old : NULL;
	}
	slab_place(slab, (struct range){ start, start + size_of(old) }, shape->lead);
	/* Until the caller sets its cell, that makes it a root. */
	slab_set_block(slab, 0, old->large_size, UNTRACKED_SITE, BLOCK_MALLOC);
	old->pages.end = end_of_head(old);
	if (runs_take_again(old->pages)) {
		keep_head(old);
	} else {
		old->pages.end = old->pages.start;
		slab_retire(old);
	}
	return slab;
}

/* A handler that called exit as the system call returned would find the block's contents in no block. */
static struct slab *remap_without_signals(struct slab *old, const struct slab_shape *shape)
{
	uint64_t mask = system_set_signal_mask(UINT64_MAX);
	struct slab *slab = remap(old, shape);

	system_set_signal_mask(mask);
	return slab;
}

struct slab *large_resize(struct slab *slab, size_t length)
{
	if (length > LARGEST_LENGTH)
		return NULL;
	struct slab_shape shape = shape_for(slab_start(slab) - slab->pages.start, length, 0, slab->has_redzones);
	size_t old_size = size_of(slab);

	if (shape.size == old_size)
		return slab;
	lock_and_catch_up();
	if (shape.size < old_size)
		slab_shorten(slab, slab->pages.start + shape.size);
	else if (!runs_extend(slab->arena, slab->pages, shape.size))
		slab = old_size >= WORTH_REMAPPING && slab->arena == ARENA_SPARSE && !runs_have_dirty(shape.size)
			       ? remap_without_signals(slab, &shape)
			       : NULL;
	if (slab) {
		account(old_size, -1);
		account(shape.size, 1);
		slab_grow(slab, slab->pages.start + shape.size);
	}
	lock_release();
	if (slab && shape.size > old_size)
		clear((struct range){ slab->pages.start + old_size, slab->pages.end });
	return slab;
}
