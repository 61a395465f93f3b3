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

void pools_create(const void *pool, const char *name)
{
	lock_acquire();
	name_pool(pool, name);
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

void pools_allocate(struct thread *self, const void *pool, const void *block, size_t size, struct caller caller)
{
	context_id site = keep_site(context_of_allocation(self, FUNCTION_POOL_ALLOC, caller, size));

	lock_acquire();
	struct entry *owner = find_pool(pool);

	if (!registry_is_plausible(block, size))
		process_add_notice("a pool block was left out: its size is over 16 TiB, or its start is no address");
	else if (owner || (owner = name_pool(pool, NULL)))
		add_block(self, owner, (uintptr_t)block, size, site);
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

void pools_free(struct thread *self, const void *pool, const void *block, struct caller caller)
{
	context_id site = context_of_stack(self, FUNCTION_POOL_FREE, caller);

	lock_acquire();
	const struct entry *owner = find_pool(pool);
	struct entry *entry = registry_find(ENTRY_POOL_BLOCK, (uintptr_t)owner, (uintptr_t)block);

	if (entry)
		declarations_end(self, entry, site);
	else
		report_bad_free(self, owner, (uintptr_t)block, site);
	lock_release();
}

void pools_free_all(struct thread *self, const void *address, bool forgets_pool, struct caller caller)
{
	context_id site = context_of_stack(self, FUNCTION_POOL_FREE, caller);

	lock_acquire();
	struct entry *pool = find_pool(address);

	while (pool && pool->next != pool)
		declarations_end(self, pool->next, site);
	if (pool && forgets_pool)
		registry_remove(pool);
	lock_release();
}
