/* The types that describe a heap block and an allocation request. */
#pragma once

#include "common/heap_functions.h"
#include "runtime/os/compiler.h"

/* A node of a calling-context tree. A block's site is the node that stands for its allocation. */
typedef uint32_t context_id;
enum { SITE_LIMIT = 1 << 22 };
/* The site of blocks that are never reported: allocated while paused or from within a wrapper, or ignored. */
enum { UNTRACKED_SITE = 1 };

enum block_state {
	BLOCK_NONE,
	BLOCK_EXTENSION, /* private */
	BLOCK_FREED,     /* keeps its site, to explain a double free */
	BLOCK_LIVE = 4,  /* this bit is set in all that follow */
	BLOCK_MALLOC = BLOCK_LIVE + FAMILY_MALLOC,
	BLOCK_NEW = BLOCK_LIVE + FAMILY_NEW,
	BLOCK_NEW_ARRAY = BLOCK_LIVE + FAMILY_NEW_ARRAY,
	BLOCK_WATCHED,                  /* its release must take the slow path */
	BLOCK_IN_POOL = BLOCK_LIVE + 8, /* not the heap's: a pool of the program's has declared it */
	BLOCK_MAPPING,                  /* nor this: a mapping, during the search for lost ones */
};

struct block {
	uintptr_t address;
	size_t size;
	context_id site;
	enum block_state state;
	uint8_t *mark; /* a byte for the scan's use */
};

/* A guarded block's metadata, which is kept for a while after the block is freed. */
struct block_history {
	uintptr_t address;
	size_t size;
	context_id allocated, freed;
	int32_t allocated_tid, freed_tid;
	enum heap_function function; /* that allocated it */
	bool is_live;
};

struct request {
	enum heap_function function;
	size_t size;
	size_t alignment; /* 0 for the allocator's own */
	int flags;        /* jemalloc's */
	int *error;       /* posix_memalign's result */
};

/* The state of the blocks that a function makes, or may release. */
ALWAYS_INLINE enum block_state block_state_for(enum heap_function function)
{
	return BLOCK_LIVE + heap_function_family(function);
}
