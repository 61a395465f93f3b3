/*
 * What the built-in heap knows about each of its pages, in a radix tree. A page is 4 KiB here, whatever the kernel's
 * are. Anyone may read the slabs and the dirty bits; all else needs the lock.
 */
#pragma once

#include "runtime/os/compiler.h"

enum { PAGE_SHIFT = 12, PAGE = 1 << PAGE_SHIFT, REGION_SHIFT = 18, MAP_LEAF_SHIFT = 28, MAP_FANOUT = 1 << 10 };
enum { LEAF_PAGES = 1 << (MAP_LEAF_SHIFT - PAGE_SHIFT), LEAF_REGIONS = 1 << (MAP_LEAF_SHIFT - REGION_SHIFT) };

/* No entry for a slab is ever removed, so its reader must check that the slab holds the address. */
struct map_leaf {
	struct slab *_Atomic slabs[LEAF_PAGES];
	/* The slab at the start of each region. A large block is entered by page only up to its first region. */
	struct slab *_Atomic regions[LEAF_REGIONS];
	_Atomic uint64_t dirty[LEAF_PAGES / 64]; /* a free page, or one that was just taken, may hold something */
	struct free_run *runs[LEAF_PAGES];       /* at the first and the last page of each */
};

/* Nodes are published with release, and never unmapped. */
typedef struct map_leaf *_Atomic map_branch[MAP_FANOUT];
extern INTERNAL map_branch *_Atomic page_map_trunk[MAP_FANOUT];
/* All branches, laid over one another. */
extern INTERNAL map_branch page_map_shortcuts;

ALWAYS_INLINE struct map_leaf *page_map_leaf(uintptr_t address)
{
	map_branch *branch = LOAD_ACQUIRE(&page_map_trunk[(address >> MAP_LEAF_SHIFT) / MAP_FANOUT % MAP_FANOUT]);

	return likely(branch) ? LOAD_ACQUIRE(&(*branch)[(address >> MAP_LEAF_SHIFT) % MAP_FANOUT]) : NULL;
}

ALWAYS_INLINE size_t page_map_index(uintptr_t address)
{
	return (address >> PAGE_SHIFT) % LEAF_PAGES;
}

/* The slab in which a block may start at this address, or NULL. */
ALWAYS_INLINE struct slab *page_map_slab(uintptr_t address)
{
	struct map_leaf *leaf = page_map_leaf(address);

	return likely(leaf) ? LOAD_ACQUIRE(&leaf->slabs[page_map_index(address)]) : NULL;
}

/* A step quicker. Where the heap spreads over more than 256 GiB, it may give another slab, or none. */
ALWAYS_INLINE struct slab *page_map_guess_slab(uintptr_t address)
{
	struct map_leaf *leaf = LOAD_ACQUIRE(&page_map_shortcuts[(address >> MAP_LEAF_SHIFT) % MAP_FANOUT]);

	return likely(leaf) ? LOAD_ACQUIRE(&leaf->slabs[page_map_index(address)]) : NULL;
}

ALWAYS_INLINE struct slab *page_map_slab_of_region(uintptr_t address)
{
	struct map_leaf *leaf = page_map_leaf(address);

	return leaf ? LOAD_ACQUIRE(&leaf->regions[(address >> REGION_SHIFT) % LEAF_REGIONS]) : NULL;
}

/* Makes room for the entries of these pages, which the functions below need. Fails if there is no memory. */
bool page_map_cover(struct range pages);
/* After this, the next page_map_cover() of at most `size` bytes cannot fail, wherever they lie. */
bool page_map_reserve(size_t size);

/* Enters a slab for its pages: each one below `starts_end`, where blocks start, and the rest by region. */
void page_map_enter(struct range pages, uintptr_t starts_end, struct slab *slab);

/* NULL for a page that is not covered. */
struct free_run **page_map_run(uintptr_t address);

size_t page_map_dirty_bytes(struct range pages);
void page_map_set_dirty(struct range pages, bool is_dirty);
/* The first stretch of dirty pages among these; empty, at their end, if there is none. */
struct range page_map_first_dirty(struct range pages);

/* Fresh memory for the heap's records, or NULL. A failure is the request's, and leaves the verdict alone. */
void *page_map_new_memory(size_t size);
