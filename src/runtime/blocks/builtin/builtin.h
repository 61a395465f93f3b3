/*
 * leaktrace's own heap. One lookup serves both the allocator and the records, which is what makes it quicker than any
 * allocator with a table beside it. Every block is handed out clean, with at least one byte behind it that is in no
 * block, so that a pointer just past one does not keep the next alive.
 *
 * Call inside a section. Where `self` may be NULL, that is for a call from within a wrapper, which may have interrupted
 * the heap at any point.
 */
#pragma once

#include "runtime/base/section.h"
#include "runtime/blocks/builtin/thread_heap.h"

enum { BUILTIN_QUICK_SIZE = 1024 };

/* One thread's part. Only that thread changes it. */
struct builtin_thread {
	/* Its own, or one that is always empty. A thread's first calls use a heap that all threads share. */
	struct thread_heap *heap;
	int64_t shared_allowance;
	int tid;
};

/* By size, in whole granules. */
extern INTERNAL uint8_t builtin_quick_classes[BUILTIN_QUICK_SIZE / GRANULE + 1];
/* Whether the heap has been started, and so may have blocks. */
extern INTERNAL bool builtin_is_in_use;

/*
 * A signal handler that leaves by longjmp may have caught the heap's lists half changed. From then on they are left
 * alone: requests fail, and freed memory is not used again. The fast paths do not mind.
 */
ALWAYS_INLINE bool builtin_is_frozen(void)
{
	return unlikely(LOAD_RELAXED(&section_any_was_abandoned));
}

/* `quarantine` is in bytes; 0 leaves it to the heap. */
void builtin_start(uint64_t quarantine);
/* Changes it for the blocks in slabs, from each thread's next epoch on. */
void builtin_set_small_quarantine(uint64_t quarantine);
void builtin_start_thread(struct builtin_thread *self, bool is_first);
/* Hold the lock. For a new thread that takes over a record, and its heap. */
void builtin_set_tid(struct builtin_thread *self, int tid);
/* The first thread to be started afterwards gets the heap of `surviving`, unless that is NULL. */
void builtin_restart_in_child(const struct builtin_thread *surviving);

/* Up to BUILTIN_QUICK_SIZE, with the usual alignment. NULL if that takes more work. */
ALWAYS_INLINE void *builtin_allocate_quickly(struct builtin_thread *self, size_t size, context_id site,
					     enum block_state state)
{
	struct bin *bin = &self->heap->bins[builtin_quick_classes[size / GRANULE]];

	KEEP_IN_REGISTER(bin);
	if (unlikely(!LOAD_RELAXED(&bin->free)))
		return NULL;
	size_t index = bin_take(bin);
	void *block = (void *)(index * bin->stride - bin->negated_start);

	/* A signal handler that calls exit must find a pointer to the block as soon as it is live. */
	COMPUTE_NOW(block);
	STORE_RELAXED(&bin->cells[index], slot_cell_for(bin->stride - size, site, state));
	if (!block)
		__builtin_unreachable();
	return block;
}

/* For a size of which that has just found the bin empty. NULL if it takes yet more. */
void *builtin_refill_and_allocate(struct builtin_thread *self, size_t size, context_id site, enum block_state state);

/* Frees a small block in this state, if the thread owns its slab. Call builtin_age() afterwards if that is due. */
ALWAYS_INLINE bool builtin_release_quickly(struct builtin_thread *self, uintptr_t address, enum block_state state,
					   struct block *block)
{
	struct slab *slab = page_map_guess_slab(address);
	size_t index;

	if (unlikely(!slab || LOAD_RELAXED(&slab->owner) != self->heap || !slab_index_of(slab, address, &index)))
		return false;
	uint32_t cell = LOAD_RELAXED(&slab->cells[index]);

	if (unlikely((cell & SLOT_STATE) != state || !slot_slack(cell)))
		return false;
	*block = (struct block){ address, slab->stride - slot_slack(cell), cell >> SLOT_SITE_SHIFT, state };
	STORE_RELAXED(&slab->cells[index], cell ^ state ^ BLOCK_FREED);
	thread_heap_free_own(self->heap, slab, index);
	return true;
}

ALWAYS_INLINE bool builtin_must_age(const struct builtin_thread *self)
{
	return thread_heap_must_age(self->heap);
}

void builtin_age(struct builtin_thread *self);

/* A slot: where a block lies, or lay. */
struct place_in_slab {
	struct slab *slab; /* NULL for none */
	size_t index;
};

/* The slot that starts at an address, whatever its state. */
ALWAYS_INLINE struct place_in_slab builtin_slot_at(uintptr_t address)
{
	struct slab *slab = page_map_slab(address);
	size_t index = 0;

	return (struct place_in_slab){ slab && slab_index_of(slab, address, &index) ? slab : NULL, index };
}

/* Marks the slot's block as freed, if it is in this state. Pass it on to builtin_release() or builtin_resize(). */
ALWAYS_INLINE bool builtin_take(struct place_in_slab slot, enum block_state state, struct block *block)
{
	uint32_t cell = LOAD_RELAXED(&slot.slab->cells[slot.index]);

	if ((cell & SLOT_STATE) != state)
		return false;
	*block = slab_block(slot.slab, slot.index);
	STORE_RELAXED(&slot.slab->cells[slot.index], cell ^ state ^ BLOCK_FREED);
	return true;
}

/* The alignment is 0 or a power of two. NULL if there is no memory. */
void *builtin_allocate(struct builtin_thread *self, const struct request *request, context_id site, bool has_redzones);
/* `self` may be NULL. Only a block with redzones remembers `freed`, the site of the release. */
void builtin_release(struct builtin_thread *self, struct place_in_slab slot, context_id freed);
/* Without copying. NULL if the block has to move, and is still taken. */
void *builtin_resize(struct place_in_slab slot, const struct request *request, context_id site);

/* The live block that holds an address. */
ALWAYS_INLINE bool builtin_find_around(const struct slab *slab, uintptr_t address, struct block *block)
{
	*block = slab_block(slab, slab_index_around(slab, address));
	return block->state & BLOCK_LIVE && address - block->address < larger(block->size, 1);
}

/* Whether an address lies in the heap's memory, in a block or not. */
bool builtin_holds(uintptr_t address);

/* Leaves the thread's bins empty, so that its next request takes the general path. */
void builtin_flush(struct builtin_thread *self);
/* Returns to the kernel what it can, and says whether there was any. */
bool builtin_trim(struct builtin_thread *self);

/* In bytes, with slack. */
struct builtin_figures {
	size_t in_use;
	size_t huge_blocks, huge_bytes; /* see large_figures */
	size_t active;                  /* the pages of the blocks, and of the quarantine */
	size_t dirty;                   /* free pages that may be resident */
	size_t mapped;
};

struct builtin_figures builtin_figures(void);
