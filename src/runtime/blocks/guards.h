/* What guards add to blocks.h: the checks of their padding, faults, and guards on the program's own buffers. */
#pragma once

#include "common/trace_format.h"
#include "runtime/blocks/blocks.h"

/* Whether GUARD asks for guard pages. */
bool guards_use_pages(void);

/* Call these inside a section. */

/* Makes guards available although GUARD is off. */
void guards_enable(void);

/* For a claimed, guarded block: the overwritten byte of padding that is nearest to it, or 0. Restores the pattern. */
uintptr_t guards_check_padding(const struct claim *claim);
/* For the same: fails unless it has redzones. The alignment that it was requested with, or 0. */
bool guards_recall_alignment(const struct claim *claim, size_t *alignment);
/* The block or buffer whose guard, or whose quarantine, made an access at this address fault. */
bool guards_find_cause(uintptr_t address, struct block_history *history);

/* In bytes: a whole number of pages. */
size_t guards_size(void);
/*
 * For a buffer in the program's own memory. Its guard starts at the first page boundary at or after its end, and must
 * be the program's too; its content is kept. Both return 0, or an errno value.
 */
int guards_protect(struct block_history buffer);
int guards_unprotect(void *buffer, size_t size);

/*
 * Checks the padding of every live block whose site is `first_site` or later, reports the writes to freed blocks with
 * redzones, and fills in the guards' figures. Needs the world stopped and faults caught.
 */
void guards_check_all(context_id first_site, void (*report)(const struct block_history *block, uintptr_t overwritten),
		      struct trace_summary *summary);
