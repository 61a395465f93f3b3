#include "runtime/engine/places.h"

#include "runtime/base/lock.h"
#include "runtime/record/context.h"
#include "runtime/resources/kinds.h"

struct search {
	enum entry_type type;
	uintptr_t address;
	struct entry *found;
};

static bool holds(uintptr_t start, size_t size, uintptr_t address)
{
	return address - start < larger(size, 1);
}

static void keep_smallest(struct entry *entry, void *data)
{
	struct search *search = data;

	if (entry->type == search->type && holds(entry->address, entry->size, search->address) &&
	    (!search->found || entry->size < search->found->size))
		search->found = entry;
}

/* The search is linear, and most programs that ask have declared nothing of the type. */
static struct entry *search_registry(enum entry_type type, uintptr_t address)
{
	struct search search = { type, address };
	const struct kind *kind = kinds_first();

	while (kind && kind->facts.is_pool != (type == ENTRY_POOL_BLOCK))
		kind = kind->next;
	if (kind)
		registry_each(keep_smallest, &search);
	return search.found;
}

/* Programs ignore blocks by the thousand, and mostly by their start: that takes no search. */
struct entry *places_pool_block(uintptr_t address)
{
	struct entry *entry = registry_pool_block_at(address);
	struct block block;

	if (entry || (blocks_find(address, &block) && block.state & BLOCK_LIVE))
		return entry;
	return search_registry(ENTRY_POOL_BLOCK, address);
}

bool places_heap_block(uintptr_t address, struct block *block)
{
	struct block_history guarded;

	/* A guarded block is found under a rounded address. */
	if (blocks_find_guarded(address, &guarded))
		return guarded.is_live && holds(guarded.address, guarded.size, address) &&
		       blocks_find_around(guarded.address, 16, block);
	return blocks_find_around(address, thread_largest_block(), block);
}

static struct place place_of(const struct entry *entry)
{
	return (struct place){ entry->type, entry->address, entry->size, entry->kind->name->text, entry->site };
}

static bool find_declared(enum entry_type type, uintptr_t address, struct place *place)
{
	const struct entry *entry = search_registry(type, address);
	const struct removal *gone = NULL;

	if (entry)
		*place = place_of(entry);
	for (size_t age = 0; !entry && (gone = kinds_removal(age)); age++) {
		if (gone->entry.type == type && holds(gone->entry.address, gone->entry.size, address) &&
		    !kinds_is_overwritten(gone)) {
			*place = place_of(entry = &gone->entry);
			place->is_gone = true;
			place->ended = gone->site;
		}
	}
	return entry;
}

/*
 * The rings remember each thread's latest frees, with their direct callers. The block's own record confirms what they
 * say.
 */
static bool recall_free(struct thread *self, struct thread *thread, uintptr_t address, struct place *place)
{
	uint64_t head = LOAD_ACQUIRE(&thread->ring.head);

	for (uint64_t position = head; position > head - smaller(head, RING_EVENTS); position--) {
		struct event event = *ring_at(&thread->ring, position - 1);
		struct block block;

		if (event.kind != EVENT_FREE || !holds(event.address, event.size, address) ||
		    !blocks_find(event.address, &block) || block.state != BLOCK_FREED || block.site != event.site)
			continue;
		*place = (struct place){
			.start = event.address, .size = event.size, .created = keep_site(event.site), .is_gone = true
		};
		place->ended = self && event.call ? context_of_call(self, OMITTED_FRAME, event.call) : 0;
		return true;
	}
	return false;
}

static bool find_in_heap(struct thread *self, uintptr_t address, struct place *place)
{
	struct block block;
	struct block_history guarded;

	if (blocks_find_guarded(address, &guarded)) {
		*place = (struct place){
			ENTRY_UNUSED,     guarded.address,         guarded.size, NULL, keep_site(guarded.allocated),
			!guarded.is_live, keep_site(guarded.freed)
		};
		return holds(guarded.address, guarded.size, address);
	}
	bool is_live = places_heap_block(address, &block);

	for (struct thread *thread = thread_first(); !is_live && thread; thread = thread->next)
		if (recall_free(self, thread, address, place))
			return true;
	if (!is_live && !blocks_find(address, &block))
		return false;
	*place = (struct place){
		.start = block.address, .size = block.size, .created = keep_site(block.site), .is_gone = !is_live
	};
	return true;
}

size_t places_find(struct thread *self, uintptr_t address, struct place places[MAX_PLACES])
{
	size_t count = 0;

	lock_acquire();
	count += find_declared(ENTRY_OBJECT, address, &places[count]);
	count += find_declared(ENTRY_POOL_BLOCK, address, &places[count]);
	lock_release();
	return count + find_in_heap(self, address, &places[count]);
}
