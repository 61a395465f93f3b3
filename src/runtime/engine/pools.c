#include "runtime/engine/pools.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/engine/declarations.h"
#include "runtime/record/context.h"
#include "runtime/record/errors.h"
#include "runtime/resources/kinds.h"

static const char default_name[] = "pool";

static struct entry *find_pool(const void *pool)
{
	return registry_find(ENTRY_POOL, 0, (uintptr_t)pool);
}

static struct entry *name_pool(const void *address, const char *name)
{
	struct kind *kind = kinds_named(name && *name ? name : default_name, true);
	struct entry *pool = find_pool(address);

	if (kind && !pool)
		pool = registry_add(ENTRY_POOL, 0, (uintptr_t)address);
	if (kind && pool)
		pool->kind = kind;
	return pool;
}

void pools_create(const void *pool, const char *name, const void *inner)
{
	lock_acquire();
	struct entry *entry = name_pool(pool, name);

	if (entry)
		entry->inner_pool = inner;
	lock_release();
}

bool pools_exists(const void *pool)
{
	lock_acquire();
	bool exists = find_pool(pool);

	lock_release();
	return exists;
}

void pools_move(const void *pool, const void *address)
{
	lock_acquire();
	struct entry *entry = find_pool(pool);

	if (entry && !find_pool(address))
		registry_move(entry, (uintptr_t)address);
	lock_release();
}

static void add_block(struct thread *self, struct entry *pool, uintptr_t address, size_t size, context_id site)
{
	struct entry *block = registry_find(ENTRY_POOL_BLOCK, (uintptr_t)pool, address);

	/* The pool hands the address out again, so it has taken it back: it resizes in place, or was rewound. */
	if (block)
		declarations_end(self, block, site);
	block = registry_add(ENTRY_POOL_BLOCK, (uintptr_t)pool, address);
	if (!block)
		return;
	block->site = site;
	block->size = size;
	block->kind = pool->kind;
	block->previous = pool->previous;
	block->next = pool;
	block->previous->next = pool->previous = block;
	declarations_begin(self, block);
}

void pools_allocate(const struct pool_call *call, uintptr_t block, size_t size)
{
	context_id site = keep_site(context_of_allocation(call->self, call->function, call->caller, size));

	lock_acquire();
	struct entry *owner = find_pool(call->pool);

	if (!registry_is_plausible((const void *)block, size))
		process_add_notice("a pool block was left out: its size is over 16 TiB, or its start is no address");
	else if (owner || (owner = name_pool(call->pool, NULL)))
		add_block(call->self, owner, block, size, site);
	lock_release();
}

static void set_error_block(struct trace_error *error, const struct entry *block)
{
	error->place = PLACE_BLOCK;
	error->allocated = block->site;
	error->block = block->address;
	error->size = block->size;
}

static void report_bad_free(struct thread *self, const struct entry *pool, uintptr_t address, context_id site)
{
	struct trace_error error = { .kind = ERROR_INVALID_FREE, .stack = site, .address = address };
	const struct removal *gone = NULL;

	for (size_t age = 0; !error.place && (gone = kinds_removal(age)); age++) {
		if (gone->entry.type == ENTRY_POOL_BLOCK && gone->entry.qualifier == (uintptr_t)pool &&
		    gone->entry.address == address) {
			set_error_block(&error, &gone->entry);
			error.kind = ERROR_DOUBLE_FREE;
			error.freed = gone->site;
			error.freed_tid = gone->tid;
		}
	}
	errors_add(self, error);
}

static void free_within(struct thread *self, struct entry *pool, const struct entry *outer, context_id site)
{
	for (struct entry *block = pool ? pool->next : NULL, *next; block != pool; block = next) {
		next = block->next;
		if (block->address - outer->address < outer->size)
			declarations_end(self, block, site);
	}
}

static void end_block(struct thread *self, const struct entry *pool, struct entry *block, context_id site)
{
	if (pool->inner_pool)
		free_within(self, find_pool(pool->inner_pool), block, site);
	declarations_end(self, block, site);
}

void pools_free(const struct pool_call *call, uintptr_t block)
{
	context_id site = context_of_stack(call->self, call->function, call->caller);

	lock_acquire();
	const struct entry *owner = find_pool(call->pool);
	struct entry *entry = registry_find(ENTRY_POOL_BLOCK, (uintptr_t)owner, block);

	if (owner && entry)
		end_block(call->self, owner, entry, site);
	else
		report_bad_free(call->self, owner, block, site);
	lock_release();
}

void pools_free_all(const struct pool_call *call, bool forgets_pool)
{
	context_id site = context_of_stack(call->self, call->function, call->caller);

	lock_acquire();
	struct entry *pool = find_pool(call->pool);

	while (pool && pool->next != pool)
		end_block(call->self, pool, pool->next, site);
	if (pool && forgets_pool)
		registry_remove(pool);
	lock_release();
}

static void place_block(struct entry *block, struct range place)
{
	if (!registry_is_plausible((const void *)place.start, place.end - place.start))
		return;
	kinds_count_destruction(block, 0, 0);
	registry_move(block, place.start);
	block->size = place.end - place.start;
	kinds_count_creation(block);
}

void pools_trim(const struct pool_call *call, struct range kept)
{
	context_id site = context_of_stack(call->self, call->function, call->caller);

	lock_acquire();
	struct entry *pool = find_pool(call->pool);

	for (struct entry *block = pool ? pool->next : NULL, *next; block != pool; block = next) {
		struct range rest = { larger(block->address, kept.start),
				      smaller(block->address + block->size, kept.end) };

		next = block->next;
		if (rest.start >= rest.end && !range_holds(kept, block->address))
			end_block(call->self, pool, block, site);
		else if (rest.end - rest.start != block->size)
			place_block(block, rest);
	}
	lock_release();
}

void pools_change(const void *pool, uintptr_t block, struct range place)
{
	lock_acquire();
	struct entry *entry = registry_find(ENTRY_POOL_BLOCK, (uintptr_t)find_pool(pool), block);

	if (entry)
		place_block(entry, place);
	lock_release();
}
