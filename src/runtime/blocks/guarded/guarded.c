#include "runtime/blocks/guarded/guarded.h"

#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/base/random.h"
#include "runtime/blocks/builtin/redzone.h"
#include "runtime/blocks/guarded/buffers.h"
#include "runtime/blocks/guarded/guard.h"
#include "runtime/blocks/guards.h"
#include "runtime/os/fault.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <string.h>

enum { TABLE_ALIGNMENT = 16 };

int64_t guarded_next_distance(struct blocks_thread *self)
{
	if (settings.guard == GUARD_OFF)
		return INT64_MAX;
	return settings.guard_sample == 1
		       ? 1
		       : 1 + (int64_t)random_exponential(&self->random, (double)settings.guard_sample - 0.5);
}

bool guarded_is_chosen(struct blocks_thread *self, const struct request *request)
{
	if (--self->until_guard)
		return false;
	self->until_guard = guarded_next_distance(self);
	return request->size >= settings.guard_sizes.min && request->size <= settings.guard_sizes.max &&
	       request_is_ordinary(request);
}

/* The table takes only aligned addresses; the slot has the block's true address and size. */
void *guarded_allocate(struct blocks_thread *self, const struct request *request, context_id site)
{
	struct slot metadata = { .size = request->size,
				 .allocated = site,
				 .allocated_tid = self->builtin.tid,
				 .function = (uint8_t)request->function };
	size_t least = request->function == FUNCTION_GUARDED_ALLOC ? 1 : settings.guard_align;
	uintptr_t address =
		site == UNTRACKED_SITE ? 0 : (uintptr_t)guard_allocate(metadata, larger(request->alignment, least));

	if (address)
		table_insert(GRAIN_COARSE, align_down(address, TABLE_ALIGNMENT),
			     address % TABLE_ALIGNMENT + larger(request->size, 1), site, BLOCK_WATCHED);
	return (void *)address;
}

bool guarded_claim(uintptr_t address, struct claim *claim)
{
	struct block entry = { .site = UNTRACKED_SITE };

	if (!(claim->slot = guard_claim(address)))
		return false;
	table_find(align_down(address, TABLE_ALIGNMENT), &entry);
	claim->history = slots_history(claim->slot);
	claim->block = (struct block){ address, claim->history.size, entry.site, BLOCK_WATCHED };
	claim->family = heap_function_family(claim->history.function);
	return true;
}

void guarded_release(const struct claim *claim, context_id freed, int tid)
{
	struct block entry;

	table_take(align_down(claim->block.address, TABLE_ALIGNMENT), BLOCK_WATCHED, &entry);
	guard_retire(claim->slot, freed, tid);
}

bool guards_use_pages(void)
{
	return settings.guard == GUARD_OVERFLOW || settings.guard == GUARD_UNDERFLOW;
}

void guards_enable(void)
{
	guard_start();
}

uintptr_t guards_check_padding(const struct claim *claim)
{
	return claim->builtin.slab ? redzone_check_canaries(claim->builtin.slab, claim->builtin.index)
				   : guard_check_padding(claim->slot);
}

bool guards_recall_alignment(const struct claim *claim, size_t *alignment)
{
	if (claim->builtin.slab)
		*alignment = redzone_alignment(claim->builtin.slab, claim->builtin.index);
	return claim->builtin.slab;
}

bool guards_find_cause(uintptr_t address, struct block_history *history)
{
	if (buffers_find(address, history))
		return true;
	/* Within a live block's own pages, the fault is the program's doing: it has protected them itself. */
	return blocks_find_guarded(address, history) &&
	       (!history->is_live || address < align_down(history->address, system_page_size) ||
		address >= align_up(history->address + larger(history->size, 1), system_page_size));
}

struct padding_check {
	context_id first_site;
	void (*report)(const struct block_history *block, uintptr_t overwritten);
	const struct slot *slot;
};

static void check_slot(void *data)
{
	const struct padding_check *check = data;
	struct block_history history = slots_history(check->slot);
	uintptr_t overwritten = guard_check_padding(check->slot);

	if (overwritten)
		check->report(&history, overwritten);
}

/* The program may have protected a block's pages itself. */
static void try_slot(struct slot *slot, void *data)
{
	struct padding_check *check = data;

	check->slot = slot;
	if (slot->state == SLOT_LIVE && slot->allocated >= check->first_site)
		fault_try(check_slot, check);
}

void guards_check_all(context_id first_site, void (*report)(const struct block_history *block, uintptr_t overwritten),
		      struct trace_summary *summary)
{
	ASSERT_WORLD_STOPPED();
	slots_each(try_slot, &(struct padding_check){ first_site, report });
	if (settings.guard == GUARD_REDZONE)
		redzone_check_all(first_site, report);
	guard_summarise(summary);
}
