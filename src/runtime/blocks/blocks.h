/*
 * The heap's blocks: how they are allocated, released, resized and found. Which allocator serves them, whether they are
 * guarded, and where their records lie is known only in this folder. Nothing here takes a stack or counts an event.
 *
 * Call inside a section. Where `self` may be NULL, that is for a call from within a wrapper.
 */
#pragma once

#include "runtime/blocks/builtin/builtin.h"
#include "runtime/blocks/native/native.h"
#include "runtime/os/glibc.h"

#include <malloc.h>

enum { BLOCKS_SMALL_SIZE = LARGEST_SMALL_BLOCK };

/* One thread's part. Only that thread changes it. */
struct blocks_thread {
	int64_t until_guard; /* requests until the next guarded one, counting that one */
	struct builtin_thread builtin;
	uintptr_t resized;     /* what realloc was given, while it runs */
	struct range resizing; /* the same block, if it is not the built-in heap's and cannot be found */
	uint64_t random;
	struct native_thread native;
};

/* Set if the program has replaced an operator, or called dlmopen: then malloc, new and new[] may be mixed freely. */
extern INTERNAL _Atomic bool blocks_families_mix;

/* Decides who serves the blocks. Call it once it is known whether every free will come through the wrappers. */
void blocks_start(void);
/* Hold the lock for these two. The second is for each thread that gets the record. */
void blocks_start_thread(struct blocks_thread *self, uint64_t seed, bool is_first);
void blocks_set_tid(struct blocks_thread *self, int tid);
/* `surviving` is the forking thread's part, unless the fork may have interrupted it. Only its cache keeps a budget. */
void blocks_restart_in_child(const struct blocks_thread *surviving);

/*
 * A live block that one thread is freeing or resizing. Pass it to exactly one of blocks_unclaim(), blocks_release() and
 * blocks_resize().
 */
struct claim {
	struct block block;
	enum heap_family family;
	bool is_guarded;              /* by a page or by redzones */
	struct block_history history; /* if so */
	struct place_in_slab builtin; /* these two are private */
	struct slot *slot;
};

/*
 * The fast paths, which are inlined into the wrappers.
 */

/*
 * Whether the next request goes without a guard. If so, call blocks_count_request() and then blocks_allocate_plain() or
 * blocks_resize_plain().
 */
ALWAYS_INLINE bool blocks_next_is_plain(const struct blocks_thread *self)
{
	return self->until_guard > 1;
}

ALWAYS_INLINE void blocks_count_request(struct blocks_thread *self)
{
	self->until_guard--;
}

void *blocks_allocate_unguarded(struct blocks_thread *self, const struct request *request, context_id site);

/* For a small size with the usual alignment, once its bin has turned out to be empty. */
void *blocks_allocate_small(struct blocks_thread *self, enum heap_function function, size_t size, context_id site);

ALWAYS_INLINE void *blocks_allocate_plain(struct blocks_thread *self, struct request request, context_id site)
{
	if (unlikely(!request_is_plain(&request) || request.size > BUILTIN_QUICK_SIZE))
		return blocks_allocate_unguarded(self,
						 &(struct request){ request.function, request.size, request.alignment,
								    request.flags, request.error },
						 site);
	void *block = builtin_allocate_quickly(&self->builtin, request.size, site, block_state_for(request.function));

	return likely(block) ? block : blocks_allocate_small(self, request.function, request.size, site);
}

/* Frees most blocks in this state, and describes them. Otherwise it does nothing. blocks_tidy() may then be due. */
ALWAYS_INLINE bool blocks_release_quickly(struct blocks_thread *self, void *pointer, enum block_state state,
					  struct block *block)
{
	return builtin_release_quickly(&self->builtin, (uintptr_t)pointer, state, block);
}

ALWAYS_INLINE bool blocks_must_tidy(const struct blocks_thread *self)
{
	return builtin_must_age(&self->builtin);
}

void blocks_tidy(struct blocks_thread *self);

/*
 * Marks a native block as freed, if one in this state starts at `pointer`. Do that before the allocator gets it:
 * another thread may be given the address at once.
 */
ALWAYS_INLINE bool blocks_take(void *pointer, enum block_state state, struct block *block)
{
	return table_take((uintptr_t)pointer, state, block);
}

/* Undoes blocks_take(). */
ALWAYS_INLINE void blocks_put_back(const struct block *block)
{
	native_insert(block->address, block->size, block->site, block->state);
}

/* A quicker blocks_claim(), for an unguarded block in this state. It sets only `block` of the claim's public fields. */
ALWAYS_INLINE bool blocks_claim_plain(void *pointer, enum block_state state, struct claim *claim)
{
	claim->is_guarded = false;
	claim->builtin = builtin_is_in_use ? builtin_slot_at((uintptr_t)pointer) : (struct place_in_slab){ 0 };
	if (claim->builtin.slab && claim->builtin.slab->has_redzones)
		return false;
	if (claim->builtin.slab && builtin_take(claim->builtin, state, &claim->block))
		return true;
	claim->builtin.slab = NULL;
	/* The allocator is about to read the block's header; this lets that cache miss overlap with the table's. */
	__builtin_prefetch((char *)pointer - sizeof(size_t), 1);
	return blocks_take(pointer, state, &claim->block);
}

/* For such a claim. Gives the native block, this one or another, that is left to blocks_give_back(); or NULL. */
ALWAYS_INLINE void *blocks_release_plain(struct blocks_thread *self, const struct claim *claim,
					 enum heap_function function)
{
	if (!claim->builtin.slab)
		return function == FUNCTION_DALLOCX || function == FUNCTION_RALLOCX
			       ? (void *)claim->block.address
			       : native_release(&self->native, &claim->block);
	builtin_release(&self->builtin, claim->builtin, 0);
	return NULL;
}

/* Call it before a block is claimed for a resize, and with NULL afterwards: see blocks_being_resized(). */
ALWAYS_INLINE void blocks_note_resize(struct blocks_thread *self, const void *pointer)
{
	SIGNAL_FENCE();
	self->resized = (uintptr_t)pointer;
	SIGNAL_FENCE();
}

/* For such a claim too, which is undone if this fails for a size other than 0. */
void *blocks_resize_plain(struct blocks_thread *self, const struct claim *claim, const struct request *request,
			  context_id site);

/* Frees a pointer in the real allocator, with `flags` for dallocx. This one needs no section. */
ALWAYS_INLINE void blocks_give_back(void *pointer, enum heap_function function, int flags)
{
	heap_release(pointer, function, flags);
}

/*
 * The general paths, for any block.
 */

/* With a guard if the options pick it for one. `self` may be NULL. */
void *blocks_allocate(struct blocks_thread *self, const struct request *request, context_id site);
/* Zeroed, and with a guard unless a limit is near. */
void *blocks_allocate_guarded(struct blocks_thread *self, const struct request *request, context_id site);

/*
 * Fails unless a live block starts at the address; `is_guarded` and `history` then describe the nearest guarded block.
 * Of threads that claim a guarded block at once, one succeeds.
 */
bool blocks_claim(uintptr_t address, struct claim *claim);
void blocks_unclaim(const struct claim *claim);
/* `freed` is the site of the release, which only a guarded block remembers. `self` may be NULL here and below. */
void blocks_release(struct blocks_thread *self, const struct claim *claim, enum heap_function function, int flags,
		    context_id freed);
/* If this fails for a size other than 0, the claim is undone. */
void *blocks_resize(struct blocks_thread *self, const struct claim *claim, const struct request *request,
		    context_id site, context_id freed);
/* For a pointer of which nothing is known. */
void *blocks_resize_unknown(void *pointer, const struct request *request, context_id site);

/* Records a block that an allocator's own function has made. */
void blocks_adopt(void *pointer, size_t size, context_id site);
/* Marks as freed a live block whose record such a block's would damage, if there is one. */
bool blocks_take_displaced(uintptr_t address, size_t size, struct block *block);
/* Drops the records of all native blocks, and returns their memory. No other thread may be using them. */
void blocks_forget_all(void);
/* Clears a part of such a block. */
void blocks_clear(char *block, size_t offset, size_t end);

/*
 * Finding blocks while other threads run.
 */

/* The live block that starts at `address`, or else the freed one that did. */
bool blocks_find(uintptr_t address, struct block *block);
/* The live block that holds `address` and starts at most `reach` bytes before it. A guarded one's start is rounded. */
bool blocks_find_around(uintptr_t address, size_t reach, struct block *block);
/* For an address in memory with guard pages: the block, live or freed, that is nearest. */
bool blocks_find_guarded(uintptr_t address, struct block_history *history);
/* Whether the built-in heap has the memory at an address, so that the allocator underneath must not be given it. */
bool blocks_is_builtin(uintptr_t address);

/* A signal handler may call exit within realloc. The block counts as freed then, but what it points to is not lost. */
struct range blocks_being_resized(const struct blocks_thread *thread);

/* These four need no section. Whether an address may lie in memory with guard pages. */
bool blocks_may_be_guarded(uintptr_t address);
/* Whether an address lies in a slab of the built-in heap. `size` is then that of the live block there, or 0. */
bool blocks_builtin_size(uintptr_t address, size_t *size);
/* The program has protected or replaced the pages from this address on, which may be a block's. */
void blocks_note_altered_pages(uintptr_t address);
/* For a live native block. */
size_t blocks_usable_size(void *pointer);

/*
 * Hold the lock. Visits each site that the records of live and freed blocks have, perhaps many times, and returns about
 * how many records that took.
 */
size_t blocks_each_site(void (*visit)(context_id site, void *data), void *data);

/* These two change a live block that no other thread frees meanwhile. */
void blocks_set_site(const struct block *block, context_id site);
/* Makes it BLOCK_WATCHED, if a block from malloc starts there. After an attach it may be an unknown one. */
void blocks_watch(uintptr_t address);

/*
 * The heap as a whole.
 */

/* Of whoever serves new blocks. */
const char *blocks_allocator_name(void);
/* Whether any block may be the built-in heap's. This one needs no section. */
bool blocks_may_be_builtin(void);
/* Spends memory on fewer leaks hidden by dangling pointers, unless QUARANTINE is set. This one needs no section. */
void blocks_lengthen_quarantine(void);
/* The program has tuned its allocator, which serves new blocks from now on unless the options say otherwise. */
void blocks_note_tuning(struct blocks_thread *self);
/* The same whatever they say, once the bins are empty. This one needs no section. */
void blocks_use_native(void);
/* Has the built-in heap return to the kernel what it can, and says whether there was any. */
bool blocks_trim(struct blocks_thread *self);
/* Adds the built-in heap's figures to those of glibc's. */
void blocks_add_figures(struct heap_figures *figures);
/* Fills in the allocator_* fields, counting `cached` bytes as free. It takes the allocator's locks. */
void blocks_read_statistics(struct trace_summary *summary, uint64_t cached);

/* The native blocks' thread caches. Another thread may touch one only once its owner has finished. */

/* From now on no freed block is cached. */
void blocks_stop_caching(void);
void blocks_empty_cache(struct blocks_thread *self);
/* Another thread's figure may be a little out of date. */
uint64_t blocks_cached_bytes(const struct blocks_thread *self);
/* Moves a finished thread's cache to `self`, whose own must be empty. */
void blocks_take_over_cache(struct blocks_thread *self, struct blocks_thread *former);
