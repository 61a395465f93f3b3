/*
 * Blocks that have a run of pages to themselves. A freed one waits in quarantine, at first whole and then with only its
 * first page: that is where most dangling pointers lead, and the rest can serve another block meanwhile. Call inside a
 * section.
 */
#pragma once

#include "runtime/blocks/builtin/slab.h"

/* In bytes: how much stays whole. Set it before the first allocation. */
extern INTERNAL uint64_t large_quarantine;

/* With `length` clean bytes from its start, and `lead` before; NULL if there is no memory. Its cell is left unset. */
struct slab *large_allocate(size_t lead, size_t length, size_t alignment, bool has_redzones);
/* Makes room for `length` bytes, without copying. Gives the block's slab, which is another if it moved, or NULL. */
struct slab *large_resize(struct slab *slab, size_t length);

/* For an altered block that is being freed. glibc would unmap it, so programs need not undo what they did. */
void large_restore_pages(const struct slab *slab);
void large_free(struct slab *slab);
/* For a call from within a wrapper, which may have interrupted any of these. The next of them completes it. */
void large_free_later(struct slab *slab);
/* Empties the quarantine. */
void large_flush(void);

struct large_figures {
	size_t bytes;
	size_t huge_blocks, huge_bytes; /* those of them to which glibc would give a mapping of their own */
};

/* Of the live ones. Hold the lock. */
struct large_figures large_figures(void);
