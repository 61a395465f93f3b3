/*
 * The heap's blocks: how they are allocated, released, resized and found. Which allocator serves them, whether they are
 * guarded, and where their records lie is known only in this folder. Nothing here takes a stack or counts an event.
 *
 * Call inside a section. Where `self` may be NULL, that is for a call from within a wrapper.
 */
#pragma once

#include "runtime/blocks/native/native.h"

enum { BLOCKS_SMALL_SIZE = LARGEST_SMALL_BLOCK };

/* One thread's part. Only that thread changes it. */
struct blocks_thread {
	int64_t until_guard;   /* requests until the next guarded one, counting that one */
	size_t largest;        /* of the blocks that it has allocated, if above BLOCKS_SMALL_SIZE */
	struct range resizing; /* a block that cannot be found while realloc works on it */
	uint64_t random;
	int tid;
	struct cache cache;
};

/* Set if the program has replaced an operator, or called dlmopen: then malloc, new and new[] may be mixed freely. */
extern INTERNAL _Atomic bool blocks_families_mix;

void blocks_start(void);
void blocks_start_thread(struct blocks_thread *self, uint64_t seed);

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

ALWAYS_INLINE void *blocks_allocate_plain(struct blocks_thread *self, const struct request *request, context_id site)
{
	void *block = native_serve(&self->cache, request);

	if (likely(block)) {
		native_clear(&self->largest, block, 0, request);
		native_insert((uintptr_t)block, request->size, site, block_state_for(request->function));
	}
	return block;
}

/* Undoes blocks_take(). */
ALWAYS_INLINE void blocks_put_back(const struct block *block)
{
	native_insert(block->address, block->size, block->site, block->state);
}

/* Call after blocks_take(). If this fails for a size other than 0, the old block is live again. */
ALWAYS_INLINE void *blocks_resize_plain(struct blocks_thread *self, const struct block *old,
					const struct request *request, context_id site)
{
	bool grows = request->size > old->size;
	/* What a shrinking block gives up may stay in its slack, and would come back when it grows. */
	size_t kept = grows ? heap_kept_size((void *)old->address, old->size) : align_up(request->size, 8);

	self->resizing = (struct range){ old->address, old->address + old->size };
	void *block = grows ? native_grow(&self->cache, (void *)old->address, kept, request)
			    : heap_resize((void *)old->address, request);

	if (likely(block)) {
		if (request->size != old->size)
			native_clear(&self->largest, block, kept, request);
		native_insert((uintptr_t)block, request->size, site, BLOCK_MALLOC);
	} else if (request->size) {
		blocks_put_back(old);
	}
	self->resizing.end = 0;
	return block;
}

/*
 * Marks a block as freed, if an unguarded one in this state starts at `pointer`. Do that before the allocator gets it:
 * another thread may be given the address at once.
 */
ALWAYS_INLINE bool blocks_take(void *pointer, enum block_state state, struct block *block)
{
	return table_take((uintptr_t)pointer, state, block);
}

/* The allocator is about to read the block's header; this lets that cache miss overlap with that of blocks_take(). */
ALWAYS_INLINE void blocks_expect_release(void *pointer)
{
	__builtin_prefetch((char *)pointer - sizeof(size_t), 1);
}

/*
 * Call after blocks_take(). Returns whether the block went into the thread cache. If not, call blocks_give_back(); a
 * flush may also be due.
 */
ALWAYS_INLINE bool blocks_cache(struct blocks_thread *self, void *pointer)
{
	return LOAD_RELAXED(&heap.caches_blocks) && cache_put(&self->cache, pointer);
}

ALWAYS_INLINE bool blocks_need_flush(const struct blocks_thread *self)
{
	return cache_needs_flush(&self->cache);
}

ALWAYS_INLINE void blocks_flush_if_due(struct blocks_thread *self)
{
	cache_note_request(&self->cache, 0);
}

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
 * A live block that one thread is freeing or resizing. Pass it to exactly one of blocks_unclaim(), blocks_release() and
 * blocks_resize().
 */
struct claim {
	struct block block;
	enum heap_family family;
	bool is_guarded;
	struct block_history history; /* if so */
	struct slot *slot;            /* private */
};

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
/* Clears a part of such a block. */
void blocks_clear(char *block, size_t offset, size_t end);

/*
 * Finding blocks while other threads run.
 */

/* The live block that starts at `address`, or else the freed one that did. */
bool blocks_find(uintptr_t address, struct block *block);
/* The live block that holds `address` and starts at most `reach` bytes before it. A guarded one's start is rounded. */
bool blocks_find_around(uintptr_t address, size_t reach, struct block *block);
/* For an address in guarded memory: the block, live or freed, that is nearest. */
bool blocks_find_guarded(uintptr_t address, struct block_history *history);
/* Whether an address may lie in guarded memory. This one needs no section. */
bool blocks_may_be_guarded(uintptr_t address);
/* For a live block that is not guarded. This one needs no section either. */
size_t blocks_usable_size(void *pointer);

/* These two change a live block that no other thread frees meanwhile. */
void blocks_set_site(const struct block *block, context_id site);
/* Makes it BLOCK_WATCHED, if a block from malloc starts there. */
void blocks_watch(uintptr_t address);

/* The thread caches. Another thread may touch one only once its owner has finished. */

/* From now on no freed block is cached. */
void blocks_stop_caching(void);
void blocks_empty_cache(struct blocks_thread *self);
/* Another thread's figure may be a little out of date. */
uint64_t blocks_cached_bytes(const struct blocks_thread *self);
/* Moves a finished thread's cache to `self`, whose own must be empty. */
void blocks_take_over_cache(struct blocks_thread *self, struct blocks_thread *former);
/* Only the `surviving` thread, if any, keeps its share of the caches' budget. */
void blocks_restart_in_child(const struct blocks_thread *surviving);
