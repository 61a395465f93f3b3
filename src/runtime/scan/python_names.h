/*
 * Finds the Python variable through which each reachable block is held, for `why`: a module's global, an attribute or
 * a local. A block has the name of its holder, unless the pointer to it has one of its own.
 */
#pragma once

#include "runtime/blocks/index.h"
#include "runtime/scan/retention.h"

/* All zeros is empty. */
struct python_names {
	struct vector names, votes;
	struct map by_block, by_parts;
};

/* Call when a block is first reached, by a pointer at `place` in `holder`, which is NULL for a root. */
void python_names_add(struct python_names *self, const struct block *block, retention_id node,
		      const struct block *holder, uintptr_t place);

/* The same for a further pointer. The interpreter's caches often reach an object before its variable does. */
void python_names_add_again(struct python_names *self, const struct block *block, const struct block_index *index,
			    uintptr_t place);

/* Gives each retention node the name that most of its blocks have, and frees all. */
void python_names_conclude(struct python_names *self, struct retention *retention);
