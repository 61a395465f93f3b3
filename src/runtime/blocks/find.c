/* The part of blocks.h that finds blocks, and changes their records, while other threads run. */
#include "runtime/base/process.h"
#include "runtime/blocks/blocks.h"
#include "runtime/blocks/builtin/redzone.h"
#include "runtime/blocks/guarded/guard.h"

/* Either record of a freed block may be stale, since memory passes from one heap to the other. */
bool blocks_find(uintptr_t address, struct block *block)
{
	struct place_in_slab slot = builtin_slot_at(address);
	struct block in_slab = slot.slab ? slab_block(slot.slab, slot.index) : (struct block){ 0 };

	if (in_slab.state & BLOCK_LIVE || !table_find(address, block) ||
	    (in_slab.state && !(block->state & BLOCK_LIVE)))
		*block = in_slab;
	return block->state != BLOCK_NONE;
}

bool blocks_find_around(uintptr_t address, size_t reach, struct block *block)
{
	const struct slab *slab = slab_around(address);

	return slab ? builtin_find_around(slab, address, block) : table_find_around(address, reach, block);
}

bool blocks_find_guarded(uintptr_t address, struct block_history *history)
{
	return guard_is_in_use && guard_find(address, history);
}

bool blocks_is_builtin(uintptr_t address)
{
	return builtin_holds(address);
}

struct range blocks_being_resized(const struct blocks_thread *thread)
{
	struct place_in_slab slot = builtin_slot_at(thread->resized);

	if (thread->resizing.end || !slab_holds(slot.slab, thread->resized))
		return thread->resizing;
	size_t size = smaller(slab_block(slot.slab, slot.index).size, slab_room(slot.slab));

	return (struct range){ thread->resized, thread->resized + size };
}

/* The records answer for most blocks without the lock. */
bool blocks_may_be_guarded(uintptr_t address)
{
	struct block block;

	return guard_is_in_use &&
	       !(blocks_find(address, &block) && block.state & BLOCK_LIVE && block.state != BLOCK_WATCHED);
}

bool blocks_builtin_size(uintptr_t address, size_t *size)
{
	const struct slab *slab = slab_around(address);
	struct block block;

	if (slab)
		*size = builtin_find_around(slab, address, &block) && block.address == address ? block.size : 0;
	return slab;
}

void blocks_note_altered_pages(uintptr_t address)
{
	struct slab *slab = slab_around(address);

	if (slab && slab->is_large)
		STORE_RELAXED(&slab->is_altered, true);
}

size_t blocks_usable_size(void *pointer)
{
	return heap.usable_size(pointer);
}

struct site_visitor {
	void (*visit)(context_id site, void *data);
	void *data;
	size_t records;
};

/* Neighbours often have the same site. */
static void visit_slab_sites(struct slab *slab, void *data)
{
	struct site_visitor *visitor = data;
	context_id last = 0;

	visitor->records += slab->slots;
	for (size_t index = 0; index < slab->slots; index++) {
		context_id site = LOAD_RELAXED(&slab->cells[index]) >> SLOT_SITE_SHIFT;

		if (site != last)
			visitor->visit(last = site, visitor->data);
		if (slab->has_redzones)
			visitor->visit(slab_detail(slab, index)->freed, visitor->data);
	}
}

static void visit_slot_sites(struct slot *slot, void *data)
{
	struct site_visitor *visitor = data;

	visitor->records++;
	visitor->visit(slot->allocated, visitor->data);
	visitor->visit(slot->freed, visitor->data);
}

size_t blocks_each_site(void (*visit)(context_id site, void *data), void *data)
{
	struct site_visitor visitor = { visit, data };

	slab_each_record(visit_slab_sites, &visitor);
	slots_each(visit_slot_sites, &visitor);
	redzone_each_site(visit, data);
	return visitor.records + table_each_site(visit, data);
}

static void amend(const struct block *block, enum block_state state, context_id site)
{
	struct slab *slab = slab_around(block->address);

	if (slab)
		slab_set_block(slab, slab_index_around(slab, block->address), block->size, site, state);
	else
		table_amend(block->address, state, site);
}

void blocks_set_site(const struct block *block, context_id site)
{
	amend(block, block->state, site);
}

void blocks_watch(uintptr_t address)
{
	struct block block;

	if (blocks_find(address, &block) && block.state == BLOCK_MALLOC)
		amend(&block, BLOCK_WATCHED, block.site);
	else if (process.is_attached && !(block.state & BLOCK_LIVE))
		native_insert(address, 1, UNTRACKED_SITE, BLOCK_WATCHED);
}
