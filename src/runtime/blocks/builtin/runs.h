/*
 * The built-in heap's page allocator. It maps memory a little at a time, hands out runs of pages, joins those that come
 * back, and returns to the kernel what it does not expect to need. A run that is handed out keeps its dirty bits in the
 * page map, which tell its owner what to clear. Hold the lock.
 */
#pragma once

#include "runtime/base/range_set.h"

enum arena {
	ARENA_DENSE,  /* for blocks that fill their pages: once it is large, it asks for huge pages */
	ARENA_SPARSE, /* for blocks that may leave pages untouched */
	ARENAS,
};

/* In bytes. */
struct run_figures {
	size_t in_use;
	size_t dirty; /* free, and perhaps resident */
	size_t mapped;
};

extern INTERNAL struct run_figures runs_figures;
/* The most that was ever in use. It may be read without the lock. */
extern INTERNAL _Atomic size_t runs_peak;
/* All that is mapped. */
extern INTERNAL struct range_set runs_mapped;
/* Set once the kernel has refused memory for a reason other than the lack of it. */
extern INTERNAL _Atomic bool runs_are_forbidden;

/* The start of a run, or 0. Both numbers are multiples of PAGE. It may change the arena to the one that the run is of.
 */
uintptr_t runs_take(enum arena *arena, size_t size, size_t alignment);
/* Whether it would find that much, mostly in pages that have been used before. */
bool runs_have_dirty(size_t size);
/* Takes the pages that follow a run, if they are free. */
bool runs_extend(enum arena arena, struct range run, size_t size);
/* Has the kernel enlarge a sparse run, where it lies or elsewhere. Gives its start, or 0. */
uintptr_t runs_remap(struct range run, size_t size);
/* Takes back pages that runs_remap() has moved away from, unless something else has come to lie there. */
bool runs_take_again(struct range pages);

/* Any part of a run may be given back. Returns whether that made the allocator return memory to the kernel. */
bool runs_give(enum arena arena, struct range pages);
/* Returns every free page to the kernel, and says whether there were any. */
bool runs_trim(void);
/* Gives up their addresses too, for when a limit on the address space leaves no room for something else. */
void runs_unmap_free(void);
