/*
 * Blocks with a canary on either side, which are filled with the same pattern while they are in quarantine. They have
 * slabs of their own. Call inside a section.
 */
#pragma once

#include "runtime/blocks/builtin/slab.h"

/* The least that lies before and after a block. The bytes before are the last of the slot before. */
enum { REDZONE_BEFORE = 8, REDZONE_AFTER = 8, REDZONE_MOST_FILLED = 32 << 10, REDZONE_LARGEST_ALIGNMENT = 1 << 30 };

/* Readies a slot that has just been taken: checks what was filled, and clears it. Call it before the cell is set. */
void redzone_reuse(struct slab *slab, size_t index);
/* Call after the cell is set. */
void redzone_arm(struct slab *slab, size_t index, const struct request *request);
struct range redzone_canary_after(const struct slab *slab, size_t index);
/* The overwritten byte of a canary that is nearest to the block, or 0. Restores the pattern. */
uintptr_t redzone_check_canaries(struct slab *slab, size_t index);
/* For a block that is being freed. */
void redzone_fill(struct slab *slab, size_t index, context_id freed);
/* Checks the filled blocks of a slab. They then no longer count as filled. */
void redzone_check_freed(struct slab *slab);

struct block_history redzone_history(const struct slab *slab, size_t index);
/* The alignment that the block was requested with, or 0. */
size_t redzone_alignment(const struct slab *slab, size_t index);

/*
 * Reports each write to a freed block that has been found since the last call, and checks every block whose site is
 * `first_site` or later. Needs the world stopped and faults caught.
 */
void redzone_check_all(context_id first_site, void (*report)(const struct block_history *block, uintptr_t overwritten));
/* Hold the lock. The sites of the writes that wait to be reported. */
void redzone_each_site(void (*visit)(context_id site, void *data), void *data);
void redzone_restart_in_child(void);
