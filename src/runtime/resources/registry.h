/*
 * Everything that the program has declared and not yet withdrawn: objects, pools, their blocks, and root regions; and
 * its streams, threads and children, where those are tracked. It lies in the runtime's own memory, so its addresses
 * keep no block alive. Hold the lock, or stop the world.
 */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/blocks/block.h"

enum entry_type {
	ENTRY_UNUSED,
	ENTRY_OBJECT,
	ENTRY_HANDLE,
	ENTRY_POOL,
	ENTRY_POOL_BLOCK,
	ENTRY_REGION,
	ENTRY_RESOURCE
};

struct entry {
	/*
	 * These three identify it. `qualifier` tells apart those at one address: an object's kind, a block's pool, a
	 * region's size, an enum resource_kind.
	 */
	uintptr_t address, qualifier;
	enum entry_type type;
	context_id site; /* UNTRACKED_SITE if it was declared during a pause */
	size_t size;
	unsigned additions;     /* for a region: how often it was added */
	const void *inner_pool; /* for a pool: see pools_create() */
	struct kind *kind;
	struct {
		uint32_t scope;
		int descriptor;
		uint64_t checkpoint, serial;
	} resource;                    /* see handles.h */
	struct entry *previous, *next; /* a circular list: a pool and its blocks */
	struct entry *chain;           /* private */
};

/* Whether a scan could get through a region or pool block. If not, its size is negative or its start MAP_FAILED. */
bool registry_is_plausible(const void *start, size_t size);

struct entry *registry_find(enum entry_type type, uintptr_t qualifier, uintptr_t address);

/* The smallest block of any pool that starts there, or NULL. */
struct entry *registry_pool_block_at(uintptr_t address);

/* The new entry is alone in its circular list. NULL if there is no memory. */
struct entry *registry_add(enum entry_type type, uintptr_t qualifier, uintptr_t address);

/* Gives it another address. */
void registry_move(struct entry *entry, uintptr_t address);

/* Also takes it out of its circular list. */
void registry_remove(struct entry *entry);

/* The visitor must neither add nor remove. */
void registry_each(void (*visit)(struct entry *entry, void *data), void *data);
/* Adds a struct block for each block of a pool. */
void registry_list_pool_blocks(struct vector *blocks);
