#include "runtime/blocks/blocks.h"

#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/blocks/builtin/redzone.h"
#include "runtime/blocks/choice.h"
#include "runtime/blocks/guarded/guard.h"
#include "runtime/blocks/guarded/guarded.h"
#include "runtime/blocks/guards.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <string.h>

_Atomic bool blocks_families_mix;

void blocks_start_thread(struct blocks_thread *self, uint64_t seed, bool is_first)
{
	self->random = seed;
	self->until_guard = guarded_next_distance(self);
	builtin_start_thread(&self->builtin, is_first);
}

void blocks_set_tid(struct blocks_thread *self, int tid)
{
	builtin_set_tid(&self->builtin, tid);
}

void blocks_restart_in_child(const struct blocks_thread *surviving)
{
	builtin_restart_in_child(surviving ? &surviving->builtin : NULL);
	cache_restart_in_child(surviving ? &surviving->native.cache : NULL);
	guard_restart_in_child();
}

void blocks_adopt(void *pointer, size_t size, context_id site)
{
	if (pointer)
		native_insert((uintptr_t)pointer, size, site, BLOCK_MALLOC);
}

bool blocks_take_displaced(uintptr_t address, size_t size, struct block *block)
{
	return table_take_displaced(table_grain(address, size, heap.dense_below), address, size, block);
}

void blocks_forget_all(void)
{
	table_clear();
}

static NOINLINE void *allocate_natively(struct blocks_thread *self, const struct request *request, context_id site)
{
	return native_allocate(&self->native, request, site);
}

/* Where the kernel forbids mapping memory, glibc may still get some by brk. */
static NOINLINE void *fail_or_fall_back(struct blocks_thread *self, const struct request *request, context_id site)
{
	if (LOAD_RELAXED(&runs_are_forbidden) || builtin_is_frozen()) {
		blocks_use_native();
		return allocate_natively(self, request, site);
	}
	*(request->error ? request->error : &errno) = ENOMEM;
	return NULL;
}

void *blocks_allocate_unguarded(struct blocks_thread *self, const struct request *request, context_id site)
{
	if (!LOAD_RELAXED(&choice_is_builtin) || !request_is_ordinary(request))
		return allocate_natively(self, request, site);
	void *block = builtin_allocate(&self->builtin, request, site, false);

	arch_clear_dead_frames();
	return likely(block) ? block : fail_or_fall_back(self, request, site);
}

static NOINLINE void *refill_and_allocate(struct blocks_thread *self, enum heap_function function, size_t size,
					  context_id site)
{
	void *block = builtin_refill_and_allocate(&self->builtin, size, site, block_state_for(function));

	return likely(block) ? block : blocks_allocate_unguarded(self, &(struct request){ function, size }, site);
}

/* The commonest functions get code of their own, in which little is left to decide. */
void *blocks_allocate_small(struct blocks_thread *self, enum heap_function function, size_t size, context_id site)
{
	if (LOAD_RELAXED(&choice_is_builtin))
		return refill_and_allocate(self, function, size, site);
	if (function == FUNCTION_MALLOC || function == FUNCTION_REALLOC)
		return native_allocate(&self->native, &(struct request){ FUNCTION_MALLOC, size }, site);
	if (function == FUNCTION_NEW)
		return native_allocate(&self->native, &(struct request){ FUNCTION_NEW, size }, site);
	return allocate_natively(self, &(struct request){ function, size }, site);
}

/* NULL if the block has to go without. */
static void *allocate_with_guard(struct blocks_thread *self, const struct request *request, context_id site)
{
	if (guards_use_pages())
		return guarded_allocate(self, request, site);
	if (builtin_is_frozen())
		process_add_notice("blocks got no redzones after a signal handler had left an allocation by longjmp");
	return site != UNTRACKED_SITE && request->alignment <= REDZONE_LARGEST_ALIGNMENT
		       ? builtin_allocate(&self->builtin, request, site, true)
		       : NULL;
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
	block = guarded_is_chosen(self, request) ? allocate_with_guard(self, request, site) : NULL;
	return block ? block : blocks_allocate_unguarded(self, request, site);
}

void *blocks_allocate_guarded(struct blocks_thread *self, const struct request *request, context_id site)
{
	struct request plain = { request->function, request->size, larger(request->alignment, sizeof(void *)) };
	void *block = guarded_allocate(self, request, site);

	if (!block && (block = blocks_allocate_unguarded(self, &plain, site)))
		memset(block, 0, request->size);
	return block;
}

void blocks_tidy(struct blocks_thread *self)
{
	builtin_age(&self->builtin);
}

static bool claim_builtin(uintptr_t address, struct claim *claim)
{
	struct place_in_slab slot = builtin_slot_at(address);
	enum block_state state = slot.slab ? slab_block(slot.slab, slot.index).state : BLOCK_NONE;

	claim->is_guarded = state != BLOCK_NONE && slot.slab->has_redzones && slab_holds(slot.slab, address);
	if (claim->is_guarded)
		claim->history = redzone_history(slot.slab, slot.index);
	claim->builtin =
		state & BLOCK_LIVE && builtin_take(slot, state, &claim->block) ? slot : (struct place_in_slab){ 0 };
	return claim->builtin.slab;
}

bool blocks_claim(uintptr_t address, struct claim *claim)
{
	struct block *block = &claim->block;

	if (!claim_builtin(address, claim)) {
		if (claim->is_guarded)
			return false;
		bool is_live = table_find(address, block) && block->state & BLOCK_LIVE;

		claim->is_guarded =
			(!is_live || block->state == BLOCK_WATCHED) && blocks_find_guarded(address, &claim->history);
		if (claim->is_guarded)
			return guarded_claim(address, claim);
		if (!is_live || !table_take(address, block->state, block))
			return false;
	}
	claim->family = block->state == BLOCK_WATCHED ? FAMILY_MALLOC : (enum heap_family)(block->state - BLOCK_LIVE);
	return true;
}

void blocks_unclaim(const struct claim *claim)
{
	const struct block *block = &claim->block;

	if (claim->builtin.slab)
		slab_set_block(claim->builtin.slab, claim->builtin.index, block->size, block->site, block->state);
	else if (claim->is_guarded)
		guard_unclaim(claim->slot);
	else
		blocks_put_back(block);
}

void blocks_release(struct blocks_thread *self, const struct claim *claim, enum heap_function function, int flags,
		    context_id freed)
{
	void *pointer = (void *)claim->block.address;

	if (claim->builtin.slab)
		builtin_release(self ? &self->builtin : NULL, claim->builtin, freed);
	else if (claim->is_guarded)
		guarded_release(claim, freed, self ? self->builtin.tid : system_tid());
	else if ((pointer = self ? blocks_release_plain(self, claim, function) : pointer))
		blocks_give_back(pointer, function, flags);
}

/* The program may have used an unguarded block's slack, asking or not. */
static size_t size_to_keep(const struct claim *claim)
{
	if (claim->is_guarded || (!claim->builtin.slab && heap.kind == HEAP_UNKNOWN))
		return claim->block.size;
	return claim->builtin.slab ? slab_room(claim->builtin.slab) : heap.usable_size((void *)claim->block.address);
}

/* To a block that is given, or else to an unguarded one. */
static void *move(struct blocks_thread *self, const struct claim *claim, void *block, const struct request *request,
		  context_id site, context_id freed)
{
	if (!block && request->size)
		block = self ? blocks_allocate_unguarded(self, request, site) : blocks_allocate(NULL, request, site);
	if (!block && request->size) {
		blocks_unclaim(claim);
		return NULL;
	}
	if (block)
		IN_LIBC(memmove)
	(block, (const void *)claim->block.address, smaller(size_to_keep(claim), request->size));
	blocks_release(self, claim, request->function, 0, freed);
	return block;
}

static void *resize_in_slab(const struct claim *claim, const struct request *request, context_id site)
{
	return claim->builtin.slab && request->size && !request->alignment
		       ? builtin_resize(claim->builtin, request, site)
		       : NULL;
}

void *blocks_resize_plain(struct blocks_thread *self, const struct claim *claim, const struct request *request,
			  context_id site)
{
	void *block = resize_in_slab(claim, request, site);

	if (block)
		return block;
	if (claim->builtin.slab) {
		block = request->size - 1 < BUILTIN_QUICK_SIZE && !request->alignment
				? blocks_allocate_plain(self, (struct request){ FUNCTION_REALLOC, request->size }, site)
				: NULL;
		return move(self, claim, block, request, site, 0);
	}
	self->resizing = (struct range){ claim->block.address, claim->block.address + claim->block.size };
	block = native_resize(&self->native, &claim->block, request, site);
	self->resizing.end = 0;
	return block;
}

/* A block with a guard page always moves, so that the guard follows its end and stale pointers fault. */
void *blocks_resize(struct blocks_thread *self, const struct claim *claim, const struct request *request,
		    context_id site, context_id freed)
{
	bool may_guard = self && request->size && (claim->is_guarded || claim->block.state == BLOCK_MALLOC);
	void *block = self && claim->is_guarded ? resize_in_slab(claim, request, site) : NULL;

	if (block)
		return block;
	block = may_guard && guarded_is_chosen(self, request) ? allocate_with_guard(self, request, site) : NULL;
	if (block || claim->is_guarded || (!self && claim->builtin.slab))
		return move(self, claim, block, request, site, freed);
	if (self)
		return blocks_resize_plain(self, claim, request, site);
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
