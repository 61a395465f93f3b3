#include "runtime/api/pools.h"

#include "runtime/api/control.h"
#include "runtime/api/exports.h"
#include "runtime/api/kinds.h"
#include "runtime/os/lock.h"
#include "runtime/os/process.h"
#include "runtime/record/context.h"
#include "runtime/record/errors.h"

static const char default_name[] = "pool";

static struct entry *find_pool(const void *pool)
{
	return ledger_find(ENTRY_POOL, 0, (uintptr_t)pool);
}

static struct entry *name_pool(const void *address, const char *name)
{
	struct kind *kind = kinds_named(name && *name ? name : default_name, true);
	struct entry *pool = find_pool(address);

	if (kind && !pool)
		pool = ledger_add(ENTRY_POOL, 0, (uintptr_t)address);
	if (kind && pool)
		pool->kind = kind;
	return pool;
}

void leaktrace_pool_create(const void *pool, const char *name)
{
	if (!ANNOTATIONS_ENTER())
		return;
	lock_acquire();
	name_pool(pool, name);
	lock_release();
	section_leave();
}

static void add_block(struct thread *self, struct entry *pool, uintptr_t address, size_t size, context_id site)
{
	struct entry *block = ledger_find(ENTRY_POOL_BLOCK, (uintptr_t)pool, address);

	/* The pool hands the address out again, so it has taken it back: it resizes in place, or was rewound. */
	if (block)
		kinds_depart(self, block, site);
	block = ledger_add(ENTRY_POOL_BLOCK, (uintptr_t)pool, address);
	if (!block)
		return;
	block->site = site;
	block->size = size;
	block->kind = pool->kind;
	block->previous = pool->previous;
	block->next = pool;
	block->previous->next = pool->previous = block;
	kinds_arrive(self, block);
}

void leaktrace_pool_alloc(const void *pool, const void *block, size_t size)
{
	struct caller caller = THIS_CALLER();
	struct thread *self = block ? annotations_enter(caller.sp) : NULL;

	if (!self)
		return;
	context_id site = context_of_allocation(self, FUNCTION_POOL_ALLOC, caller, size);

	lock_acquire();
	struct entry *owner = find_pool(pool);

	if (!ledger_is_plausible(block, size))
		process_add_notice("a pool block was left out: its size is over 16 TiB, or its start is no address");
	else if (owner || (owner = name_pool(pool, NULL)))
		add_block(self, owner, (uintptr_t)block, size, site);
	lock_release();
	section_leave();
}

static void blame(struct trace_error *error, const struct entry *block)
{
	error->place = PLACE_BLOCK;
	error->allocated = block->site;
	error->block = block->address;
	error->size = block->size;
}

static void report_bad_free(struct thread *self, const struct entry *pool, uintptr_t address, context_id site)
{
	struct trace_error error = { .kind = ERROR_INVALID_FREE, .stack = site, .address = address };
	const struct departure *gone = NULL;

	for (size_t age = 0; !error.place && (gone = kinds_departure(age)); age++) {
		if (gone->entry.type == ENTRY_POOL_BLOCK && gone->entry.owner == (uintptr_t)pool &&
		    gone->entry.address == address) {
			blame(&error, &gone->entry);
			error.kind = ERROR_DOUBLE_FREE;
			error.freed = gone->site;
			error.freed_tid = gone->tid;
		}
	}
	errors_add(self, error);
}

void leaktrace_pool_free(const void *pool, const void *block)
{
	struct caller caller = THIS_CALLER();
	struct thread *self = block ? annotations_enter(caller.sp) : NULL;

	if (!self)
		return;
	context_id site = context_of_stack(self, FUNCTION_POOL_FREE, caller);

	lock_acquire();
	const struct entry *owner = find_pool(pool);
	struct entry *entry = ledger_find(ENTRY_POOL_BLOCK, (uintptr_t)owner, (uintptr_t)block);

	if (entry)
		kinds_depart(self, entry, site);
	else
		report_bad_free(self, owner, (uintptr_t)block, site);
	lock_release();
	section_leave();
}

static void free_all(const void *address, bool forgets_pool, struct caller caller)
{
	struct thread *self = annotations_enter(caller.sp);

	if (!self)
		return;
	context_id site = context_of_stack(self, FUNCTION_POOL_FREE, caller);

	lock_acquire();
	struct entry *pool = find_pool(address);

	while (pool && pool->next != pool)
		kinds_depart(self, pool->next, site);
	if (pool && forgets_pool)
		ledger_remove(pool);
	lock_release();
	section_leave();
}

/* The fences keep these frames on the stack while it is walked. */
void leaktrace_pool_clear(const void *pool)
{
	free_all(pool, false, THIS_CALLER());
	SIGNAL_FENCE();
}

void leaktrace_pool_destroy(const void *pool)
{
	free_all(pool, true, THIS_CALLER());
	SIGNAL_FENCE();
}

static void list_block(struct entry *entry, void *blocks)
{
	struct block *block = entry->type == ENTRY_POOL_BLOCK ? VECTOR_PUSH(blocks, struct block) : NULL;

	if (block)
		*block = (struct block){ entry->address, entry->size, entry->site, BLOCK_SPECIAL };
}

void pools_list_blocks(struct vector *blocks)
{
	ledger_each(list_block, blocks);
}
