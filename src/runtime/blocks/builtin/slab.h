/*
 * A slab is a run of pages that is cut into slots of one size; a large block is a slab with one slot. Its record lies
 * apart from it, with a cell for each slot, so nothing that the program writes to its blocks can damage the heap.
 *
 * A cell belongs to whichever thread owns the block. Records are never unmapped, and one that is retired keeps its
 * cells until it is used again, so a lookup needs no lock and can still explain a double free.
 */
#pragma once

#include "runtime/blocks/block.h"
#include "runtime/blocks/builtin/classes.h"
#include "runtime/blocks/builtin/page_map.h"
#include "runtime/blocks/builtin/runs.h"

enum { SLAB_WORDS = 4, SLAB_SLOTS = 64 * SLAB_WORDS, RECIPROCAL_SHIFT = 35 };

/* A cell, from its low bits up: the state; the slack, or 0 where the slot's detail has the size; the site. */
typedef _Atomic uint32_t slot_cell;
enum { SLOT_STATE = 7, SLACK_SHIFT = 3, MOST_SLACK = 127, SLOT_SITE_SHIFT = 10 };

/* What a cell has no room for. All but the size is for blocks with redzones. */
struct slot_detail {
	_Atomic uint32_t size; /* but a large block's is in its slab */
	uint32_t freed : 22;   /* the site of the release, while the block is filled */
	uint32_t function : 5;
	uint32_t alignment : 5; /* its logarithm plus 1, or 0 if none was asked for */
};

/*
 * The first line has all that free needs. Only the owner touches the lists and the bitmaps, but for `remote`. A freed
 * slot goes from `recent` to `older` to `ready`, a step each time that the owner's quarantine ages.
 */
struct slab {
	/* Negated, so that free leaves no pointer to the first block in a register. */
	uintptr_t negated_start;
	uint32_t stride, reciprocal, span;
	uint16_t recent_count;
	bool is_waiting; /* on the owner's list of slabs with slots in quarantine */
	bool has_redzones;
	struct thread_heap *_Atomic owner; /* NULL if whoever frees a block next may have it */
	uint64_t recent[SLAB_WORDS];

	union {
		uint64_t older[SLAB_WORDS];
		size_t large_size;
	};
	uint64_t ready[SLAB_WORDS];

	_Atomic uint64_t remote[SLAB_WORDS]; /* freed by other threads; the release hands the slot to the owner */
	struct slab_link {
		struct slab *next, **link; /* `link` is NULL if it is not on the list */
	} owned, partial;

	struct range pages;
	uint8_t *marks;
	struct record_group *group;
	struct slab *next_waiting;
	uint16_t older_count, ready_count, slots, class;
	uint16_t fresh_from; /* the slots from here on have never held anything */
	bool is_current;     /* a bin allocates from it */
	bool was_current;    /* since its owner got it */
	bool has_details, is_large;
	_Atomic bool is_in_use; /* false once it is retired */
	uint8_t arena;
	_Atomic bool is_altered;     /* a large one: the program has protected or replaced some of its pages */
	bool is_purged;              /* the pages of its ready slots have gone back to the kernel */
	_Atomic uint16_t generation; /* slab_generation when it last got a block, unless it is current */

	_Alignas(64) slot_cell cells[]; /* then the details, if it has any */
};

/* Counts the forks that led to this process. */
extern INTERNAL uint16_t slab_generation;

struct slab_shape {
	enum arena arena;
	size_t size, alignment; /* of its pages */
	size_t lead;            /* before the first slot */
	size_t stride;          /* 0 for a large block */
	unsigned slots, class;
	bool has_details, has_redzones;
};

/* Hold the lock for these. The first gives NULL if there is no memory. */
struct slab *slab_create(const struct slab_shape *shape);
/* A record for pages that the caller has, or will have; slab_place() then enters it. */
struct slab *slab_create_record(const struct slab_shape *shape);
void slab_place(struct slab *slab, struct range pages, size_t lead);
/* Gives back its pages and its record. */
void slab_retire(struct slab *slab);
/* Gives back its pages from `end` on. */
void slab_shorten(struct slab *slab, uintptr_t end);
/* Adds the pages up to `end`, which the caller has taken. */
void slab_grow(struct slab *slab, uintptr_t end);
/* Returns all free memory to the kernel, and says whether there was any. */
bool slab_trim(void);

/* For its owner: if it is mostly free, gives the kernel the pages of its ready slots. Returns how many bytes. */
size_t slab_purge(struct slab *slab);

/* These need the lock, or the world stopped. The second visits the retired ones too. */
void slab_each(void (*visit)(struct slab *slab, void *data), void *data);
void slab_each_record(void (*visit)(struct slab *slab, void *data), void *data);
void slab_clear_marks(void);

ALWAYS_INLINE uintptr_t slab_start(const struct slab *slab)
{
	return -slab->negated_start;
}

ALWAYS_INLINE struct slot_detail *slab_detail(const struct slab *slab, size_t index)
{
	return (struct slot_detail *)&slab->cells[align_up(slab->slots, 2)] + index;
}

/* Whether a slot starts at the address. */
ALWAYS_INLINE bool slab_index_of(const struct slab *slab, uintptr_t address, size_t *index)
{
	size_t offset = address + slab->negated_start;

	*index = offset * slab->reciprocal >> RECIPROCAL_SHIFT;
	return likely(offset < slab->span) && likely(*index * slab->stride == offset);
}

ALWAYS_INLINE size_t slot_slack(uint32_t cell)
{
	return cell >> SLACK_SHIFT & MOST_SLACK;
}

ALWAYS_INLINE uint32_t slot_cell_for(size_t slack, context_id site, enum block_state state)
{
	return site << SLOT_SITE_SHIFT | (uint32_t)slack << SLACK_SHIFT | state;
}

/* The block that is in a slot, or was last. */
ALWAYS_INLINE struct block slab_block(const struct slab *slab, size_t index)
{
	uint32_t cell = LOAD_RELAXED(&slab->cells[index]);
	size_t size = likely(!slab->has_details) ? slab->stride - slot_slack(cell)
		      : slab->is_large           ? slab->large_size
						 : LOAD_RELAXED(&slab_detail(slab, index)->size);

	return (struct block){ slab_start(slab) + index * slab->stride, size, cell >> SLOT_SITE_SHIFT,
			       cell & SLOT_STATE, slab->marks + index };
}

/* Does nothing for a slab without details, whose cells have the size. */
ALWAYS_INLINE void slab_set_size(struct slab *slab, size_t index, size_t size)
{
	if (slab->is_large)
		slab->large_size = size;
	else if (slab->has_details)
		STORE_RELAXED(&slab_detail(slab, index)->size, (uint32_t)size);
}

ALWAYS_INLINE void slab_set_block(struct slab *slab, size_t index, size_t size, context_id site, enum block_state state)
{
	slab_set_size(slab, index, size);
	STORE_RELAXED(&slab->generation, slab_generation);
	STORE_RELAXED(&slab->cells[index], slot_cell_for(slab->has_details ? 0 : slab->stride - size, site, state));
}

/* The bytes from a block's start to the end of its slot. */
ALWAYS_INLINE size_t slab_room(const struct slab *slab)
{
	return slab->is_large ? slab->pages.end + slab->negated_start : slab->stride;
}

/* False where every block is inherited. Needs the world stopped. */
ALWAYS_INLINE bool slab_may_have_own_blocks(const struct slab *slab)
{
	return slab->is_current || LOAD_RELAXED(&slab->generation) == slab_generation;
}

ALWAYS_INLINE bool slab_holds(const struct slab *slab, uintptr_t address)
{
	return slab && LOAD_ACQUIRE(&slab->is_in_use) && range_holds(slab->pages, address);
}

/* The slab whose pages hold any address, or NULL. */
ALWAYS_INLINE struct slab *slab_around(uintptr_t address)
{
	struct slab *slab = page_map_slab(address);

	if (likely(slab_holds(slab, address)))
		return slab;
	slab = page_map_slab_of_region(address);
	return slab_holds(slab, address) ? slab : NULL;
}

/* The slot that is nearest to an address in the slab's pages. */
ALWAYS_INLINE size_t slab_index_around(const struct slab *slab, uintptr_t address)
{
	size_t offset = address < slab_start(slab) ? 0 : address + slab->negated_start;

	return smaller(offset * slab->reciprocal >> RECIPROCAL_SHIFT, slab->slots - 1U);
}
