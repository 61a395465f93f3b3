/*
 * Frees the nodes of a thread's tree that nothing refers to. Where stacks seldom repeat, as in recursive code, most are
 * never wanted again once their blocks' memory has been reused. The other threads go on meanwhile: only a tree's own
 * thread gives its ids to blocks.
 */
#pragma once

#include "runtime/record/thread.h"

/* A tree with fewer nodes is left alone. */
enum { COLLECTION_LEAST_GROWTH = 1 << 16 };

ALWAYS_INLINE bool collection_is_due(const struct thread *self)
{
	return self->tree.until_sweep < -COLLECTION_LEAST_GROWTH;
}

/* Call inside a section, where the caller holds no id that neither a block nor an event has. */
void collection_run(struct thread *self);
