#include "runtime/blocks/blocks.h"

#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/blocks/guarded/guard.h"
#include "runtime/blocks/guarded/guarded.h"
#include "runtime/os/system.h"

#include <string.h>

_Atomic bool blocks_families_mix;

void blocks_start(void)
{
	if (settings.guard != GUARD_OFF)
		guard_start();
}

void blocks_start_thread(struct blocks_thread *self, uint64_t seed)
{
	self->random = seed;
	self->until_guard = guarded_next_distance(self);
}

void blocks_adopt(void *pointer, size_t size, context_id site)
{
	if (pointer)
		native_insert((uintptr_t)pointer, size, site, BLOCK_MALLOC);
}

void *blocks_allocate(struct blocks_thread *self, const struct request *request, context_id site)
{
	void *block = NULL;

	if (!self) {
		blocks_adopt(block = heap_allocate(request), request->size, site);
		return block;
	}
	ASSERT_IN_SECTION();
	ASSERT_UNLOCKED();
	block = guarded_is_chosen(self, request) ? guarded_allocate(self, request, site) : NULL;
	return block ? block : blocks_allocate_plain(self, request, site);
}

void *blocks_allocate_guarded(struct blocks_thread *self, const struct request *request, context_id site)
{
	struct request plain = { request->function, request->size, larger(request->alignment, sizeof(void *)) };
	void *block = guarded_allocate(self, request, site);

	if (!block && (block = blocks_allocate_plain(self, &plain, site)))
		memset(block, 0, request->size);
	return block;
}

bool blocks_claim(uintptr_t address, struct claim *claim)
{
	struct block *block = &claim->block;
	bool is_live = blocks_find(address, block) && block->state & BLOCK_LIVE;

	claim->is_guarded =
		(!is_live || block->state == BLOCK_WATCHED) && blocks_find_guarded(address, &claim->history);
	if (claim->is_guarded)
		return guarded_claim(address, claim);
	claim->family = block->state == BLOCK_WATCHED ? FAMILY_MALLOC : (enum heap_family)(block->state - BLOCK_LIVE);
	return is_live && table_take(address, block->state, block);
}

void blocks_unclaim(const struct claim *claim)
{
	if (claim->is_guarded)
		guard_unclaim(claim->slot);
	else
		blocks_put_back(&claim->block);
}

void blocks_release(struct blocks_thread *self, const struct claim *claim, enum heap_function function, int flags,
		    context_id freed)
{
	void *pointer = (void *)claim->block.address;

	if (claim->is_guarded)
		guarded_release(claim, freed, self ? self->tid : system_tid());
	else if (!self || !heap_knows_every_size() || !blocks_cache(self, pointer))
		blocks_give_back(pointer, function, flags);
	if (self)
		blocks_flush_if_due(self);
}

/* A guarded block always moves, so that the guard follows its end and stale pointers fault. */
static void *move(struct blocks_thread *self, const struct claim *claim, void *guarded, const struct request *request,
		  context_id site, context_id freed)
{
	const struct block *old = &claim->block;
	void *block = guarded;

	if (!block && request->size)
		block = self ? blocks_allocate_plain(self, request, site) : blocks_allocate(NULL, request, site);
	if (!block && request->size) {
		blocks_unclaim(claim);
		return NULL;
	}
	size_t kept =
		claim->is_guarded || heap.kind == HEAP_UNKNOWN ? old->size : heap.usable_size((void *)old->address);

	if (block)
		memcpy(block, (const void *)old->address, smaller(kept, request->size));
	blocks_release(self, claim, request->function, 0, freed);
	return block;
}

void *blocks_resize(struct blocks_thread *self, const struct claim *claim, const struct request *request,
		    context_id site, context_id freed)
{
	bool may_guard = self && request->size && (claim->is_guarded || claim->block.state == BLOCK_MALLOC);
	void *block = may_guard && guarded_is_chosen(self, request) ? guarded_allocate(self, request, site) : NULL;

	if (block || claim->is_guarded)
		return move(self, claim, block, request, site, freed);
	if (self)
		return blocks_resize_plain(self, &claim->block, request, site);
	block = blocks_resize_unknown((void *)claim->block.address, request, site);
	if (!block && request->size)
		blocks_unclaim(claim);
	return block;
}

void *blocks_resize_unknown(void *pointer, const struct request *request, context_id site)
{
	void *block = heap_resize(pointer, request);

	blocks_adopt(block, request->size, site);
	return block;
}

bool blocks_find_guarded(uintptr_t address, struct block_history *history)
{
	return guard_is_in_use && guard_find(address, history);
}

/* The table answers for most blocks without the lock. */
bool blocks_may_be_guarded(uintptr_t address)
{
	struct block block;

	return guard_is_in_use && !(blocks_find(address, &block) && block.state == BLOCK_MALLOC);
}

size_t blocks_usable_size(void *pointer)
{
	return heap.usable_size(pointer);
}

void blocks_set_site(const struct block *block, context_id site)
{
	table_amend(block->address, block->state, site);
}

void blocks_watch(uintptr_t address)
{
	struct block block;

	if (blocks_find(address, &block) && block.state == BLOCK_MALLOC)
		table_amend(address, BLOCK_WATCHED, block.site);
}

void blocks_stop_caching(void)
{
	STORE_RELAXED(&heap.caches_blocks, false);
}

void blocks_empty_cache(struct blocks_thread *self)
{
	ASSERT_UNLOCKED();
	cache_empty(&self->cache);
}

uint64_t blocks_cached_bytes(const struct blocks_thread *self)
{
	return cache_size(&self->cache);
}

void blocks_take_over_cache(struct blocks_thread *self, struct blocks_thread *former)
{
	cache_take_over(&self->cache, &former->cache);
}

void blocks_restart_in_child(const struct blocks_thread *surviving)
{
	cache_restart_in_child(surviving ? &surviving->cache : NULL);
	guard_restart_in_child();
}
